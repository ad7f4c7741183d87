"""Secrets that are known by their shape or by their context.

Patterns are RE2's, which cannot backtrack. Where one has groups, they hold the secret.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from trajectories.patterns import regex
from trajectories.redact.values import (
    is_argument,
    is_literal,
    is_opaque,
    is_unlike_a_word,
    looks_random,
)

REDACTED = "[REDACTED]"


#: What `docker run --name mongo -p` is followed by.
_PORTS = regex(r"(?:[\d.]+:)?[\d-]+:[\d-]+(?:/\w+)?|27017")


class Rule(NamedTuple):
    name: str
    pattern: str
    #: Text that the rule must catch. The secret is between « and », and in it `{n}` stands for
    #: n letters and digits, `{nU}` for upper-case ones and `{nx}` for hex digits.
    sample: str
    #: Whether what the pattern found is a secret.
    confirm: Callable[[str], bool] = bool


def _token(name: str, pattern: str, sample: str) -> Rule:
    # In JSON and in URLs a token may follow an escape, where `\b` sees no boundary.
    return Rule(name, rf"(?:\b|\\[nrt]|%[0-9A-F]{{2}}|_)({pattern})", f"«{sample}»", _is_issued)


def _is_issued(token: str) -> bool:
    """Names such as `sk-learn-compatible-estimators` begin like tokens."""
    return not token.islower() or sum(map(str.isdigit, token)) > 2


# Inside a JSON string, a quote has a backslash before it.
_QUOTE = r"""\\?["']"""
_QUOTED = r"""(?:\\"([^"\n]+)\\"|"([^"\n]+)"|'([^'\n]+)')"""
_ARGUMENT = rf"""(?:{_QUOTED}|([^\s"'`;|&-][^\s"'`]*))"""
_SAME_COMMAND = r"\b(?:[^\n|;&]|\\\n)*?\s"
_PASSWORD_WORD = r"(?:password|passwd|passphrase|[_-]pass)"
_TOKEN_WORD = r"(?:secret|token|(?:api|access|secret|private)[_-]?key)"
_SECRET_WORD = f"(?:{_PASSWORD_WORD}|{_TOKEN_WORD})"
#: Commands that take a secret on standard input.
_STORES_SECRET = (
    r"(?:sudo -S|chpasswd|--(?:password-stdin|with-token)|\b(?:pass insert|vault (?:kv put|write)"
    r"|secret(?:s|-tool)? (?:set|put|create|add|store|versions add)|create secret"
    r"|env[ :](?:add|set)|keyring set|encrypt_string)\b)"
)
_KEY_LABEL = r"[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# What may part two lines of a key: a line break, its escape, quotes, line numbers, diff marks.
_KEY_GAP = r"""(?:[\s"',+>#*:|→-]|\\+[nr]|\d)+"""
_KEY_LINE = r"(?:[A-Za-z0-9+/=]|\\/){16,}"
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*"
_KEY_END = rf"(?:{_KEY_GAP}[A-Za-z0-9+/=]+){{0,2}}{_KEY_GAP}?-----END{_KEY_LABEL}"

PRIVATE_KEYS = (
    Rule(
        "private key, whole or without its end",
        rf"-----BEGIN{_KEY_LABEL}(?:(?:(?:{_KEY_GAP})?(?:{_KEY_LINE}|{_KEY_HEADER}))*{_KEY_END}"
        rf"|(?:(?:{_KEY_GAP})?(?:{_KEY_LINE}|{_KEY_HEADER}))+(?:(?:\n|\\n)[A-Za-z0-9+/=]+(?m:$))?)",
        "«-----BEGIN RSA PRIVATE KEY-----\n{64}\n{64}»",
    ),
    Rule(
        "private key without its start",
        rf"{_KEY_LINE}(?:{_KEY_GAP}{_KEY_LINE})*{_KEY_END}",
        "«{64}\n{64}\n{6}==\n-----END PRIVATE KEY-----»",
    ),
)

_VENDORS = (
    _token("Anthropic, OpenAI and the like", r"sk-[\w-]{20,}", "sk-ant-api03-{90}"),
    _token("GitHub", r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}", "ghp_{36}"),
    _token(
        "GitLab", r"gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|ffct|imt|agent)-[\w.-]{19,}\w", "glpat-{20}"
    ),
    _token("AWS", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b", "AKIA{16U}"),
    _token("Google", r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}", "AIza{35}"),
    _token("Slack", r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}", "xoxb-{12}-{24}"),
    _token("Stripe", r"[sr]k_(?:live|test|prod)_\w{10,}|whsec_[\w+/=]{20,}", "sk_live_{24}"),
    _token("Linear", r"lin_(?:api|oauth)_[A-Za-z0-9]{20,}", "lin_api_{40}"),
    _token("npm", r"npm_[A-Za-z0-9]{30,}", "npm_{36}"),
    _token("PyPI", r"pypi-Ag[\w-]{30,}", "pypi-Ag{70}"),
    _token("RubyGems", r"rubygems_[a-f0-9]{40,}", "rubygems_{48x}"),
    _token("Docker", r"dckr_[po]at_[\w-]{20,}", "dckr_pat_{27}"),
    _token("Hugging Face", r"hf_[A-Za-z0-9]{30,}", "hf_{34}"),
    _token("model hosts", r"(?:gsk_|r8_|xai-|pplx-|pcsk_|tvly-|nvapi-)[\w-]{30,}", "gsk_{52}"),
    _token("SendGrid", r"SG\.[\w-]{16,}\.[\w-]{16,}", "SG.{22}.{43}"),
    _token("Twilio", r"SK[a-f0-9]{32}\b", "SK{32x}"),
    _token("Shopify", r"shp(?:at|ca|pa|ss)_[a-fA-F0-9]{32}", "shpat_{32x}"),
    _token("DigitalOcean", r"do[opr]_v1_[a-f0-9]{40,}", "dop_v1_{64x}"),
    _token("Databricks", r"dapi[a-f0-9]{32}", "dapi{32x}"),
    _token("Vault", r"hv[sbr]\.[\w-]{24,}", "hvs.{90}"),
    _token("Doppler", r"dp\.(?:pt|st|ct|sa)\.[\w.-]{30,}", "dp.pt.{43}"),
    _token("Supabase", r"(?:sbp_|sb_secret_)[\w-]{24,}", "sbp_{40x}"),
    _token("Notion", r"(?:ntn|secret)_[A-Za-z0-9]{40,}", "ntn_{46}"),
    _token("Atlassian", r"ATATT3[\w=-]{30,}", "ATATT3{180}"),
    _token("Sentry, Grafana", r"(?:sntry[su]|glsa|glc)_[\w+/=]{30,}", "sntryu_{64x}"),
    _token("Tailscale", r"tskey-[a-z]+-[\w-]{20,}", "tskey-auth-{40}"),
    _token("Postman", r"PMAK-[a-f0-9-]{40,}", "PMAK-{24x}-{34x}"),
    _token("age", r"AGE-SECRET-KEY-1[A-Z0-9]{40,}", "AGE-SECRET-KEY-1{58U}"),
    Rule(
        "other vendors' prefixes",
        r"\b((?:ops_eyJ|A3-|p8e-|LTAI|AKCp|cmVmd|ABSK|bedrock-api-key-|CLOJARS_|dt0c01\.|EZ[AT]K"
        r"|(?:duffel|shippo)_(?:test|live)_|EAA[ACM]|FLWSECK|fo1_|fm[12][ar]?_|fio-u-|GR1348941"
        r"|eyJrIjoi|HRKU-|api_org_|ico-|s-s4t2|API-|sha256~|pscale_|pnu_|pul-|rdme_|tk-us-|xkeysib-"
        r"|sm_[aps]at_|sgp_|sq0(?:atp|csp)-|[ps]at\.|v1\.0-)"
        r"[\w+/=.-]{15,}[\w=])",
        "«pscale_tkn_{43}»",
        lambda token: len(token) > 28 and looks_random(token[-32:]),
    ),
    Rule("Azure", r"[\w~.]*Q~[\w~.-]{31,}", "«abc8Q~{34}»"),
    Rule("Terraform", r"\.atlasv1\.([\w=-]{60,})", "id.atlasv1.«{67}»"),
    _token("Airtable", r"pat[A-Za-z0-9]+\.[a-f0-9]{64}", "pat{14}.{64x}"),
    _token("JWT", r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]*)*", "eyJ{20}.eyJ{40}.{43}"),
    _token("private key in base64", r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]{40,}", "LS0tLS1CRUdJTi{200}"),
    Rule("Telegram", r"\d{8}:(AA[\w-]{30,})", "bot123456789:«AA{33}»"),
    Rule(
        "webhook",
        r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks"
        r"|webhook\.office\.com/webhookb2)/([\w/@-]{20,})",
        "https://hooks.slack.com/services/«T{8U}/B{8U}/{24}»",
    ),
)

_CONTEXTS = (
    Rule(
        "password in a URL",
        r"""://[^\s/:"'`]*:(?:([^\s/"'`]+)|([^\s/"'`@\d][^\s"'`@]*))@[\w\[$-]""",
        "postgres://app:«p@{8}»@db/shop",
        is_literal,
    ),
    Rule(
        "token as a URL's user",
        r"://([\w-]{20,})(?::[\w-]*)?@",
        "https://«{40x}»@host/r",
        is_opaque,
    ),
    Rule(
        "password in a DSN", r"\w:([^\s:@]+)@(?:tcp|unix)\(", "app:«{9}»@tcp(db)/shop", is_literal
    ),
    Rule(
        "signed URL",
        r"(?i)[?&](?:sig|key|(?:x-amz-|x-goog-)?signature)=([\w%+/=.-]{16,})",
        "https://host/file?sv=1&sig=«{44}»",
        is_opaque,
    ),
    Rule(
        "Authorization header",
        r"""(?i)authorization[\\"'\]]*\s?[:=,]>?[ \t]*[\\"'`]*"""
        r"(?:bearer|basic|token|bot|apikey|negotiate|ntlm) +([\w.~+/=:|-]+)",
        "Authorization: Basic «{16}»",
        is_argument,
    ),
    Rule("bearer token", r"(?i)\bbearer +([\w.~+/=|-]{16,})", "Bearer «{32}»", is_opaque),
    Rule(
        "Cookie header",
        r"""(?i)\bcookie[\\"']*: *[\\"']*([\w.-]+=[^\n"'`\\]+)""",
        "Cookie: «sid={24}; theme=dark»",
        is_literal,
    ),
    Rule(
        "flag",
        rf"(?i)(?:^|\s)--?(?:[\w-]*{_PASSWORD_WORD}|pass|requirepass|storepass) +{_ARGUMENT}",
        "login --password «hunter»",
        is_argument,
    ),
    Rule(
        "flag for a token",
        rf"(?i)(?:^|\s)--?[\w-]*{_TOKEN_WORD} +{_ARGUMENT}",
        "login --token «hunter2»",
        # A plain word is the rest of a sentence about the flag.
        lambda value: is_argument(value) and not re.fullmatch(r"[A-Za-z][a-z]{0,9}[.,]?", value),
    ),
    Rule(
        "flag in a list",
        rf"(?i){_QUOTE}--[\w-]*{_SECRET_WORD}{_QUOTE},\s*{_QUOTED}",
        '["--api-key", "«{12}»"]',
        is_argument,
    ),
    Rule(
        "mysql -p",
        rf"\b(?:mysql\w*|mariadb[\w-]*|7za?){_SAME_COMMAND}-p{_ARGUMENT}",
        "mysql -u root -p«hunter» shop",
        is_literal,
    ),
    Rule(
        "-p and the like",
        rf"\b(?:(?:sshpass|mongo\w*|(?:docker|podman|az|oc|cf|registry) login){_SAME_COMMAND}-p"
        rf"|redis-cli{_SAME_COMMAND}-a|(?:sqlcmd|zip|unzip){_SAME_COMMAND}-P"
        rf"|ssh-keygen{_SAME_COMMAND}-[NP]"
        rf"|ldap[a-z]+{_SAME_COMMAND}-w|gh secret set{_SAME_COMMAND}(?:-b|--body)) *{_ARGUMENT}",
        "redis-cli -h cache -a «hunter» ping",
        lambda value: is_literal(value) and not _PORTS.fullmatch(value),
    ),
    Rule(
        "curl -u",
        rf"\b(?:curl|https?|xh){_SAME_COMMAND}(?:-[a-zA-Z]*[uU]|-a|--(?:proxy-)?user|--auth)[ =]*"
        r"""(?:"[^"\n:]*:([^"\n]+)"|'[^'\n:]*:([^'\n]+)'|[^\s:"']*:([^\s"'`/][^\s"'`]*))""",
        "curl -s -u admin:«hunter» localhost",
        is_literal,
    ),
    Rule(
        "curl -b",
        rf"\bcurl{_SAME_COMMAND}(?:-b|--cookie) +"
        r"""(?:"([^"\n=]+=[^"\n]+)"|'([^'\n=]+=[^'\n]+)'|([\w.-]+=[^\s"']+))""",
        "curl localhost -b '«sid={24}; theme=dark»'",
        is_literal,
    ),
    Rule(
        "password on standard input",
        rf"\b(?:echo|printf) +(?:-\w+ +|['\"]?%s(?:\\n)?['\"]? +)?{_ARGUMENT} *\|"
        rf"(?: *(?:base64|tr)\b[^\n|;]*\|)?[^\n|;&]*{_STORES_SECRET}",
        "echo «hunter» | sudo -S true",
        is_literal,
    ),
    Rule(
        "secret in a here-string or here-document",
        rf"{_STORES_SECRET}[^\n|;&<]*<<(?:< *{_ARGUMENT}|-? *['\"]?\w+['\"]?\n\s*(\S+)\n)",
        "gh secret set KEY <<< «hunter»",
        is_literal,
    ),
    Rule("openssl", rf"-pass(?:in|out|word)? +pass:{_ARGUMENT}", "-passin pass:«abc»", is_literal),
    Rule(
        "setting",
        rf"(?i)(?:(?m:^)ENV|\b(?:config(?:ure)? set|git config(?: --\w+)?|setx?|setenv)) +"
        rf"[\w./:-]*{_SECRET_WORD} +{_ARGUMENT}",
        "aws configure set aws_secret_access_key «{40}»",
        is_unlike_a_word,
    ),
    Rule(
        "netrc",
        r"\blogin\s+\S+\s+password\s+(\S+)",
        "machine host login me password «{10}»",
        is_argument,
    ),
    Rule(
        "SQL",
        r"(?i)\b(?:identified(?: with \w+)? by|(?:with|encrypted|login|(?:user|role) \S+) password)"
        rf" +{_QUOTED}",
        "CREATE USER app WITH PASSWORD '«hunter»';",
        is_literal,
    ),
    Rule(
        "XML",
        rf"(?i)<[\w:.-]*{_SECRET_WORD}>([^<\n]+)</",
        "<password>«hunter»</password>",
        is_literal,
    ),
    Rule(
        "name and value",
        rf"""(?i)\b(?:name|key)[\\"']*[:=][ \\"']*[\w.-]*{_SECRET_WORD}(?:[\s"',+-]|\\n?)+"""
        rf"""value[\\"']*[:=] *{_ARGUMENT}""",
        "- name: DB_PASSWORD\n  value: «hunter»",
        # In code, a bare word before a comma is a variable.
        lambda value: is_literal(value) and not re.fullmatch(r"[A-Za-z_.]+,", value),
    ),
    Rule(
        "argument in code",
        rf"(?i)(?:(?:env|get|default|fetch|define|put|set|property)\({_QUOTE}[\w.-]*{_SECRET_WORD}"
        rf"{_QUOTE}, *|(?:set|with)_?{_SECRET_WORD}\(|auth=?\({_QUOTE}[\w.@-]*{_QUOTE}, *)"
        + _QUOTED,
        'os.getenv("DB_PASSWORD", "«hunter»")',
        is_literal,
    ),
    Rule(
        "in a sentence",
        r"(?i)\b(?:password|passphrase|(?:api|access|secret) key|token|secret)"
        r"""(?: for \S+)? (?:is|was|to):? +["'`]?([^\s"'`]*[^\s"'`.,;:)?])""",
        "the password is «hunter22».",
        is_unlike_a_word,
    ),
)

RULES = (*PRIVATE_KEYS, *_VENDORS, *_CONTEXTS)
