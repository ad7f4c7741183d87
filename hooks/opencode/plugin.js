// Written by `trajectory init`; removed by `trajectory uninstall`.
// It passes each session's messages to trajectory's hooks, and their answers to the model.
import { execFile } from "node:child_process"

// The commands that run a hook and the MCP server. The shared file names no path.
const INSTALLED = {}
const TIMEOUT_MS = 10_000
const MESSAGES_KEPT = 32

// A personal, a shared and a user-wide copy may all be loaded. Only one may report.
const { installations, served } = (globalThis[Symbol.for("trajectory")] ??= {
  installations: [],
  served: new WeakSet(),
})
installations[INSTALLED.mcp ? "unshift" : "push"](INSTALLED)

// Resolves to what the hook has for the model. A failure must never reach the client.
function runHook(event, payload) {
  const [program, ...words] = installations[0].hook
  return new Promise((resolve) => {
    const args = [...words, `hook:${event}`, "--agent", "opencode"]
    const options = { timeout: TIMEOUT_MS, windowsHide: true }
    const child = execFile(program, args, options, (_error, printed) => resolve(printed))
    child.stdin.on("error", () => {}).end(JSON.stringify(payload))
  })
    .then((printed) => JSON.parse(printed).hookSpecificOutput.additionalContext)
    .catch(() => "")
}

const isFinished = (part) =>
  part.type === "tool"
    ? ["completed", "error"].includes(part.state.status)
    : ["text", "reasoning"].includes(part.type) && part.time?.end

export const Trajectory = async ({ client, directory }) => {
  if (served.has(client)) return {}
  served.add(client)
  const sessions = new Map()
  let latest = Promise.resolve()

  // Hooks run in order, and each takes whatever has finished since the one before.
  function report(session, event, fields = {}) {
    const messages = [...session.unsent.values()]
    session.unsent.clear()
    const payload = { ...session.names, cwd: directory, pid: process.pid, ...fields, messages }
    latest = latest.then(async () => {
      const context = await runHook(event, payload)
      if (context) session.context.push(context)
    })
    return latest
  }

  function note(session, info, ...parts) {
    const earlier = session.unsent.get(info.id)?.parts ?? []
    session.unsent.set(info.id, { info, parts: [...earlier, ...parts] })
  }

  function takeContext(session) {
    const text = session.context.splice(0).join("\n\n")
    return text && `<system-reminder>\n${text}\n</system-reminder>`
  }

  // The client gives a subagent a session of its own, whose parent has always begun.
  async function begin(id, agent) {
    const { data: info } = await client.session.get({ path: { id } })
    const parent = sessions.get(info.parentID)
    const names = parent
      ? { session_id: parent.names.session_id, agent_id: id, agent_type: agent }
      : { session_id: id }
    const session = { names, messages: new Map(), unsent: new Map(), calls: new Map(), context: [] }
    sessions.set(id, session)
    const source = info.tokens?.output ? "resume" : "startup"
    await report(session, parent ? "subagent-start" : "session-start", { source })
    return session
  }

  function reportCall(session, part) {
    session.calls.delete(part.callID)
    session.reported = part.id
    note(session, session.messages.get(part.messageID), part)
    return report(session, "post-tool-use")
  }

  function messageChanged(session, info) {
    if (info.role !== "assistant") return
    session.messages.set(info.id, info)
    if (session.messages.size > MESSAGES_KEPT) {
      session.messages.delete(session.messages.keys().next().value)
    }
    if (info.time.completed) note(session, info)
  }

  function partChanged(session, part) {
    const info = session.messages.get(part.messageID)
    if (!info) return
    if (part.type !== "tool") {
      if (isFinished(part)) note(session, info, part)
    } else if (!isFinished(part)) {
      // Progress can arrive after the call has been reported.
      if (part.id !== session.reported) session.calls.set(part.callID, part)
    } else if (session.calls.has(part.callID)) {
      // The client skips `tool.execute.after` for a call that fails or is refused.
      reportCall(session, part)
    }
  }

  const hooks = {
    async config(config) {
      const command = installations[0].mcp
      if (command) (config.mcp ??= {}).trajectory ??= { type: "local", command }
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const session = sessions.get(sessionID) ?? (await begin(sessionID, message.agent))
      if (!session.names.agent_id) {
        note(session, message, ...parts.filter((part) => part.type !== "file"))
        await report(session, "user-prompt-submit")
      }
      const text = parts.length && takeContext(session)
      if (!text) return
      // Parts are kept in the order of their ids.
      const id = `${parts.at(-1).id}t`
      parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text })
    },

    async "shell.env"({ sessionID }, { env }) {
      const session = sessions.get(sessionID)
      if (session) env.TRAJECTORY_SESSION = session.names.session_id
    },

    async "tool.execute.after"({ sessionID, callID, args }, result) {
      const session = sessions.get(sessionID)
      const part = session?.calls.get(callID)
      // An MCP tool's result has another form, so its finished part is reported instead.
      if (!part || typeof result?.output !== "string") return
      const { output, metadata } = result
      const time = { ...part.state.time, end: Date.now() }
      const state = { status: "completed", input: args, output, metadata, time }
      await reportCall(session, { ...part, state })
      const text = takeContext(session)
      if (text) result.output += `\n\n${text}`
    },

    async event({ event: { type, properties } }) {
      const { info, part } = properties
      const session = sessions.get(properties.sessionID ?? (info ?? part)?.sessionID ?? info?.id)
      if (!session) return
      const isSubagent = session.names.agent_id
      if (type === "message.updated") messageChanged(session, info)
      else if (type === "message.part.updated") partChanged(session, part)
      else if (type === "session.updated") session.title = info.title
      else if (type === "session.idle") {
        report(session, isSubagent ? "subagent-stop" : "stop", { title: session.title })
      } else if (type === "session.compacted" && !isSubagent) {
        report(session, "session-start", { source: "compact" })
      }
    },

    async dispose() {
      for (const session of sessions.values()) {
        if (!session.names.agent_id) report(session, "session-end", { title: session.title })
      }
      await latest
    },
  }
  // An exception in a plug-in would fail the user's prompt or the agent's call.
  const guarded = ([name, hook]) => [name, (...given) => hook(...given).catch(() => {})]
  return Object.fromEntries(Object.entries(hooks).map(guarded))
}
