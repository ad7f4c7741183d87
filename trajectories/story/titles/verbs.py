"""The verbs with which a title begins, in each of their forms."""

from __future__ import annotations

_CHANGING = """
    accept adapt add address adjust align allow apply archive avoid batch block build bump bundle
    bypass cache cap capture centralize change clarify clean clear collapse combine compute
    configure consolidate convert copy correct cover create decouple deduplicate default defer
    define delete deprecate derive detect disable discard display document drop eliminate embed emit
    enable encode enforce enhance ensure exclude expand export expose extend extract filter fix
    flatten generate group guard handle harden hide ignore implement improve include increase
    initialize inject inline install integrate introduce isolate keep limit load lock log lower make
    mark merge migrate modify move normalize optimize parallelize parse pass persist pin populate
    port preserve prevent print propagate protect prune publish raise rebase rebuild record redact
    redesign reduce refactor refresh register reject relax remove rename render reorder reorganize
    repair replace report require reset resolve respect restore restrict restructure retry return
    reuse revert revise rework rewrite round sanitize save scope send separate set show simplify
    skip sort speed split standardize stop store stream streamline strengthen strip support surface
    swap switch sync tighten toggle track translate treat trim truncate turn unify update upgrade
    use validate warn wire wrap write
"""
_STUDYING = """
    analyze assess audit brainstorm compare debug design diagnose evaluate explain investigate
    outline plan profile research review summarize trace
"""
_IRREGULAR = """
    built/build rebuilt/rebuild hid/hide kept/keep made/make rewrote/rewrite rewritten/rewrite
    sent/send sped/speed wrote/write written/write
"""
#: Those that name a change, and those that name work which changes nothing.
CHANGING, STUDYING = frozenset(_CHANGING.split()), frozenset(_STUDYING.split())
VERBS = CHANGING | STUDYING
#: Each form with its verb. Some are misspelt, and so are never met.
PAST = {
    form: verb
    for verb in VERBS
    for form in (f"{verb.removesuffix('e')}ed", f"{verb}{verb[-1]}ed", f"{verb[:-1]}ied")
} | dict(pair.split("/") for pair in _IRREGULAR.split())
ONGOING = {
    form: verb
    for verb in VERBS
    for form in (f"{verb.removesuffix('e')}ing", f"{verb}{verb[-1]}ing")
}
PRESENT = {form: verb for verb in VERBS for form in (f"{verb}s", f"{verb}es", f"{verb[:-1]}ies")}
