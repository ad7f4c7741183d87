"""The variables that may leave a caller, for the spool or the worker. Tokens never do."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

_USER = {"HOME", "USERPROFILE", "LOCALAPPDATA", "USER", "TZ", "XDG_CONFIG_HOME", "XDG_DATA_HOME"}
SESSION = {
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_MEM_DATA_DIR",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_HOME",
    "CODEX_THREAD_ID",
    "GEMINI_CLI",
    "GEMINI_CLI_HOME",
    "GEMINI_PROJECT_DIR",
    "GEMINI_SESSION_ID",
}
_MODEL_CACHE = {"HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "XDG_CACHE_HOME"}
_TERMINAL = {"COLORTERM", "COLUMNS", "FORCE_COLOR", "NO_COLOR", "TERM", "TTY_COMPATIBLE"}
_PROCESS = {"PATH", "LANG", "LC_ALL", "LC_CTYPE", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"}
_GIT = {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM"}
_TLS = {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
_PROXIES = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"}

SETTINGS = ("TRAJECTORY_", "AGENT_RELAY_")
_SECRET_NAMES = ("TOKEN", "KEY", "SECRET", "PASSWORD")


def _is_secret(name: str, value: str) -> bool:
    if name.startswith("TRAJECTORY_PRIVACY_"):
        # A pattern for passwords looks like one, and losing it would weaken redaction.
        return False
    has_login = "@" in value.partition("://")[2] or (name in _PROXIES and "@" in value)
    # PostgreSQL also takes a password as an option, in a URL or in its place.
    has_password = name.endswith("_URL") and "password" in value
    return has_login or has_password or name.endswith(_SECRET_NAMES)


def _only(env: "Mapping[str, str]", names: set[str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {
        name: env[name]
        for name in env
        if (name.upper() in names or name.startswith(prefixes))
        and not _is_secret(name.upper(), env[name])
    }


def for_user(env: "Mapping[str, str]") -> dict[str, str]:
    return _only(env, _USER | _MODEL_CACHE, ())


def for_hook(env: "Mapping[str, str]") -> dict[str, str]:
    return _only(env, _USER | SESSION | _MODEL_CACHE, SETTINGS)


def for_command(env: "Mapping[str, str]") -> dict[str, str]:
    return _only(env, _USER | SESSION | _MODEL_CACHE | _TERMINAL | {"PATH"}, SETTINGS)


def for_worker(env: "Mapping[str, str]") -> dict[str, str]:
    """The worker outlives the session that starts it, so it gets nothing of that session."""
    names = _USER | _MODEL_CACHE | _PROCESS | _GIT | _TLS | _PROXIES
    return _only(env, names, ("TRAJECTORY_WORKER_",))


def is_set(env: "Mapping[str, str]", name: str, default: bool) -> bool:
    """A switch, however people spell it."""
    value = env.get(name, "").strip().lower()
    return value not in ("0", "off", "no", "false") if value else default
