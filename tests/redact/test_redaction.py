import json
import random
import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.sample_sightings import seeded
from trajectories.errors import BadSettings
from trajectories.model import Event
from trajectories.redact import REDACTED, Redactor
from trajectories.redact.rules import RULES

redactor = Redactor([])
ALPHABETS = {
    "": string.ascii_letters + string.digits,
    "U": string.ascii_uppercase + string.digits,
    "x": "0123456789abcdef",
}


def filled(sample, seed=0):
    """The text and its secret, made here so that the repository holds nothing like a token."""
    draw = random.Random(seed).choices
    text = re.sub(
        r"\{(\d+)([Ux]?)\}", lambda m: "".join(draw(ALPHABETS[m[2]], k=int(m[1]))), sample
    )
    before, secret, after = re.split("[«»]", text)
    return before + secret + after, secret, before + REDACTED + after


def shows(text, secret):
    return any(secret[n : n + 6] in text for n in range(max(len(secret) - 5, 1)))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_each_rule_catches_its_sample(rule):
    for seed in range(20):
        text, secret, expected = filled(rule.sample, seed)
        assert redactor.text(f"Look:\n{text}\nDone.") == f"Look:\n{expected}\nDone."
    assert not shows(redactor.text(json.dumps({"said": text})), secret.replace("-----", ""))


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_secret_that_straddles_a_cut_stays_out(rule):
    text, secret, _ = filled(rule.sample)
    filler = "… " * 2000
    for shift in range(0, len(text), 3):
        near = filler[: max(200 - shift, 0)]
        for whole in (f"{near}\n{text}\n{filler}", f"{filler}\n{text}\n{near}"):
            excerpt = redactor.excerpt(whole, 400)
            assert len(excerpt) <= 400
            assert not shows(excerpt, secret)


@pytest.mark.parametrize(
    "sample",
    [
        "«eyJ{900}.eyJ{3000}.{300}»",
        "https://aws:«{2000}»@host/simple",
        "Cookie: «" + "; ".join(["a={30}"] * 50) + "»",
        "«-----BEGIN PRIVATE KEY-----\n" + "{64}\n" * 50 + "-----END PRIVATE KEY-----»",
        "<private>«" + "{20} " * 300 + "»</private>",
    ],
    ids=["jwt", "url", "cookie", "key", "private"],
)
def test_a_secret_longer_than_the_excerpt_stays_out(sample):
    text, secret, _ = filled(sample)
    for whole in (text, f"see {text}\n" + "… " * 4000, "… " * 4000 + f"\n{text}\nbye"):
        assert not shows(redactor.excerpt(whole, 300), secret)


@pytest.mark.parametrize(
    "sample",
    [
        "DB_PASSWORD=«postgres»",
        "POSTGRES_PASSWORD=«password»",
        "export PGPASSWORD=«a(b)c!1» && psql",
        "DB_PASS=«abc»",
        "SECRET_KEY_BASE=«{64x}»",
        "MAILGUN_KEY=«{32x}»",
        "CLAUDE_CODE_MESSAGING_TOKEN=«{8x}-{4x}-{4x}-{4x}-{12x}»",
        "aws_secret_access_key = «{13}/{7}/{18}»",
        "AWS_SECRET_ACCESS_KEY=«/{13}/{7}+{18}»",
        '{"password": "«correct horse battery»", "user": "me"}',
        '{"password": "«to be or not to be 42»"}',
        '{\\"apiKey\\":\\"«{20}»\\"}',
        "db:\n  password: «letmein»\n  user: me",
        "  password: «correct horse battery staple»\n",
        "password: «s3cr3t!» # rotate",
        "password: «123456»",
        "client_secret: |\n  «{30}\n  {30}»\nnext: 1",
        "password = «letmein»",
        "password = '«it\\'s me»'",
        'api_key: str = "«{12}»"',
        "const authToken = `«{12}»`;",
        'password := "«admin»"',
        "'password' => '«root»',",
        'os.environ["API_TOKEN"] = "«{12}»"',
        'if password == "«swordfish»":',
        "Server=db;User Id=sa;Password=«letmein»;Encrypt=true",
        "host=db password=«letmein» user=me",
        "https://host/cb?access_token=«{24}»&state=1",
        "curl -H 'X-Api-Key: «{24}»' localhost",
        "mysql --password=«letmein» shop",
        "mysql -uroot -p'«let me in»' shop",
        "//registry.example/:_authToken=«{36x}»",
        '{"auths": {"host": {"auth": "«{40}==»"}}}',
        "redis://:«{12}»@cache:6379",
        "postgres://app:«a/b{8}»@db",
        "**Password:** «hunter22»",
        "TOKEN=«{12}»\x1b[0m",
        "Here is my API key: «{20}»",
        "The password for the staging database is «{20}».",
        "Пароль от базы «{20}»",
        'process.env.JWT_SECRET || "«{20}»"',
        '#define API_KEY "«{20}»"',
        'variable "db_password" { default = "«{20}»" }',
        "API key:\n«{20}»\nThanks",
        "printf «{20}» | gh secret set K",
        "echo -n '«letmein»' | npx wrangler secret put K",
    ],
)
def test_assigned_secrets(sample):
    text, _, expected = filled(sample)
    assert redactor.text(text) == expected.replace("\x1b[0m", "")


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f5eeee1c0a94b7d8e2f6a1b3c5d7e9f0a2b4c6d",
        "id: 550e8400-e29b-41d4-a716-446655440000 toolu_01A09q90qw90lq917835lq9",
        "sha256:" + "9f86d081" * 8,
        "token = get_token()",
        "a.test/sdk/credentials v1.2.3 h1:" + "aB3+xY9/" * 5 + "abc=",
        "('api_keys','2026-01-02','3f5eeee1c0a94b7d8e2f6a1b3c5d7e9f0a2b4c6d')",
        "A scoped --secret wins. Usage: --secret KEY=VALUE",
        "{ apiKey: s3Key, token: z, secret: env.S3_SECRET_KEY }",
        'if (token === "else") JOB_KEY = "boot-sweep-logs-v2"',
        "'@types/jsonwebtoken': 9.0.10",
        'token: "input.API_TOKEN", const TOKEN_RE = /a+b/g; sharedKey = HKDF-SHA256(ikm)',
        "Access token: 24hr. The private key for secp256k1 is a passwordless login",
        "Inject the API key at build time\n3f5eeee1c0a94b7d8e2f6a1b3c5d7e9f0a2b4c6d Add a test",
        "ssh ubuntu@<private ip> and <Private /> or <private-key> stay",
        "How to store the password: bcrypt",
        "Where we keep the secret: vault",
        "docker run --name mongo -p 27017:27017",
        "docker run --name mongo-1 -p 127.0.0.1:27018:27017 mongo",
        "3f5eeee1c0a94b7d8e2f6a1b3c5d7e9f0a2b4c6d Fix the token refresh",
        "Rotated the API key in commit 3f5eeee1c0a94b7d8e2f6a1b3c5d7e9f0a2b4c6d",
        "The token is read by TestOAuth2PKCEFlowV2 in src/auth/x509v3_utf8.go",
        "Idempotency-Key: 550e8400-e29b-41d4-a716-446655440000",
        "private_key: &[u8], ownerPrivateKey: Uint8Array, hasSecret = !!process.env.SECRET",
        'echo "${TOKEN:0:8}" GITHUB_TOKEN=ghp_xxx API_KEY=sk-...',
        "token = lexer.next_token",
        "max_tokens: 100",
        "**Both checks pass:** `lint` and `test`",
        "input_tokens=123456789",
        "connect(password=password, token=self.token)",
        "get_api(token=token).update(",
        "def f(request, refresh_token=False):",
        "password: string;",
        "password: Optional[str] = None",
        "{ token: newToken, password: form.password }",
        'password = os.environ["DB_PASSWORD"]',
        'password = input("Password: ")',
        "PASSWORD=$DB_PASSWORD TOKEN=${TOKEN} API_KEY=<your key>",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "postgres://app:${PASSWORD}@db http://localhost:3000/@scope/pkg",
        "git@github.com:owner/repo.git ssh://git@host:22/repo",
        "PWD=/home/me/code PASSWORD_FILE=/run/db",
        "--- PASS: TestRefreshToken (0.00s)",
        "tests/test_auth.py::test_token::test_expiry PASSED",
        "src/auth/token.py:42: error",
        "auth.go:30:8: undefined: token",
        "Use the --password flag, or --token TOKEN.",
        "Reset the password: it must have ten letters.",
        "The token is expired, and the password is hashed with bcrypt.",
        "The token is base64-encoded and the secret is sha256-hashed.",
        '"password": "Enter your password"',
        "mkdir -p build && ssh -p 2222 host && docker run -u 1000:1000 -p 80:80 mysql",
        "pip install sk-learn-compatible-estimators task-runner-with-a-long-name-2024",
        'if "-----BEGIN PRIVATE KEY-----" in text:',
        "primary_key=True, cache_key = 'user:1', next_page_token='abc123def456'",
    ],
)
def test_ordinary_text_stays(text):
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <private>b</private> c", "a [private] c"),
        ("a <PRIVATE>b\nc", "a [private]"),
        ("Use `<private>` in List<Private> too", "Use `<private>` in List<Private> too"),
        ("Use `<private>` so: a<private>b", "Use `<private>` so: a[private]"),
        ("a<Private>b</Private>c", "a[private]c"),
        ("<private>a<private>b</Private>c</private>d", "[private]d"),
        ("a <pri\x00vate>b", "a [private]"),
    ],
)
def test_private_text(text, expected):
    assert redactor.text(text) == expected


def test_a_cut_colour_code_does_not_disguise_a_token():
    text, secret, _ = filled("\x1b[3 «ghp_{36}»")
    assert secret[4:] not in redactor.text(text)


def test_extra_patterns():
    own = Redactor([r"ACME-\d+", "[A-Z]{8}", "x*"])
    assert own.text("ticket ACME-12") == own.text(own.text("ticket ACME-12")) == "ticket [REDACTED]"
    with pytest.raises(BadSettings, match="RE2"):
        Redactor([r"(a)\1"])


def test_events_are_redacted_at_any_depth():
    text, secret, _ = filled("«ghp_{36}»")
    deep = [text]
    for _ in range(5000):
        deep = [deep]
    raw = {"db": [{"password": "letmein", "port": 5432}], text: 1, "deep": deep}
    event = Event(
        id="e", ts=1, type="note", content=text, tags=[text], raw=raw, excerpt={"a": text}
    )
    redacted = redactor.event(event)
    assert secret not in repr(redacted)
    assert redacted.raw["db"] == [{"password": REDACTED, "port": 5432}]


PIECES = [
    *("password", "TOKEN", "api_key", "=", ": ", " ", "\n", '"', "'", "\\", "@", "://", "--", "is"),
    *("mysql -p", "curl -u ", "Bearer ", "hunter22", "<private>", "</private>", REDACTED, "é", "|"),
    *("\x1b[31m", "\ud800", "\r", ",", ")", "sk-" + "aB3" * 8, "-----BEGIN PRIVATE KEY-----"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@seeded
@given(texts, st.integers(1, 80))
def test_redacted_text_is_valid_bounded_and_settled(text, limit):
    once = redactor.text(text)
    assert redactor.text(once) == once
    assert "\x1b" not in once.encode().decode()
    assert len(redactor.excerpt(text * 30, limit)) <= limit


@pytest.mark.parametrize(
    ("form", "hidden"),
    [
        ("unlock the vault with §", True),
        ("the key you asked me about earlier should be §", True),
        ("§ is the key", True),
        ('Fernet(b"§")  # key', True),
        ("the public key that you asked me about is §", False),
        ("I rotated the key.\n\nThe document is §", False),
        ("the key was refused in request §", False),
    ],
)
def test_a_very_random_value_needs_only_a_word_about_secrets_in_its_sentence(form, hidden):
    value = "q7Zx2LkV9wRb4TjY6mPc"
    assert (value not in redactor.text(form.replace("§", value))) == hidden
