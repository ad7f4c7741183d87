"""Words that people use for the same thing when they talk about software.

A question is often in everyday words, and the record in the code's own.
"""

from __future__ import annotations

from trajectories.parse.words import root

_GROUPS = """
    folder/directory/dir assistant/agent/bot conversation/session/chat/transcript
    job/task automation/workflow/pipeline setting/config/configuration/option/preference
    setup/install/init/enable uninstall/disable database/db/sql table/schema column/field
    record/row/entry login/signin/auth/authentication logout/signout password/credential/secret
    permission/access/authorization/role user/account/member person/people/human/user
    page/screen/view/route popup/dialog/modal picture/image/photo plot/chart/graph
    colour/color dropdown/select/picker interface/ui/frontend backend/server/service
    browser/web/client phone/mobile machine/host/node/computer drive/disk/volume
    link/url/address endpoint/route/api request/call response/reply/answer
    message/notification/alert mail/email warning/warn/notice log/debug/trace
    measurement/metric/statistic/stats error/failure/exception crash/panic/segfault
    bug/defect/regression hang/stuck/deadlock/freeze/block slow/latency/performance
    fast/quick/speed/performance memory/ram/heap/oom wrong/incorrect/invalid/mismatch
    old/legacy/stale/outdated/deprecated missing/absent/gap empty/blank/null/nil
    duplicate/copy/twice/double/repeat unknown/unrecognized/undefined
    flaky/intermittent simultaneous/concurrent/parallel/race temporary/temp/tmp
    permanent/persistent/durable whole/full/entire part/partial/portion big/large/huge
    limit/cap/maximum/max/quota wait/delay/sleep/timeout expire/ttl/expiry
    remove/delete/drop wipe/erase/clear/zero/purge cleanup/prune/purge save/store/persist/write
    download/fetch/pull/load upload/push send/post/emit/publish show/display/render/print/appear
    hide/hidden/suppress start/launch/spawn/boot/startup stop/shutdown/terminate/kill/exit
    cancel/abort/interrupt pause/suspend continue/resume end/finish/complete
    restore/recover/rescue undo/revert/rollback/rewind upgrade/migrate/migration/bump
    check/verify/validate detect/identify/recognize/infer find/search/lookup/query
    ignore/skip/exclude allow/permit reject/refuse/deny/block replace/swap/switch
    merge/combine/consolidate split/separate/extract move/relocate create/generate
    sort/order/rank count/number/total shorten/truncate/trim compress/zip/gzip
    encrypt/cipher/crypto hash/checksum/digest mask/redact/scrub security/vulnerability
    library/package/dependency/module helper/utility/util function/method flag/option/argument
    terminal/cli/console/shell documentation/docs/readme/guide fake/mock/stub
    release/publish/deploy/ship repository/repo container/docker schedule/cron/timer/periodic
    id/identifier name/label/title time/timestamp/date price/cost/amount money/currency
    model/llm history/log backup/snapshot queue/backlog lock/mutex cache/memoize
"""


def _by_root() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for group in _GROUPS.split():
        members = group.split("/")
        for word in members:
            table.setdefault(root(word), []).extend(each for each in members if each != word)
    return table


_SYNONYMS = _by_root()


def of(word: str) -> list[str]:
    return _SYNONYMS.get(root(word), [])
