// A chat as a team would already have it, with the few lines that follow a reviewer.
import { useStream } from "@langchain/langgraph-sdk/react";
import { useEffect, useRef, useState } from "react";
import { createRoot } from "react-dom/client";

const given = Object.fromEntries(new URLSearchParams(location.search));

function Chat() {
  const [threadId, onThreadId] = useState(given.thread ?? null);
  const stream = useStream({
    apiUrl: given.desk,
    apiKey: given.token,
    assistantId: "chat",
    threadId,
    onThreadId,
    fetchStateHistory: true,
    defaultHeaders: given.way === "header" ? { "X-HITL-Wait": "review" } : {},
  });
  const latest = useRef();
  latest.current = stream;

  const isPaused = Boolean(stream.interrupt) && !stream.isLoading;
  useEffect(() => {
    if (!isPaused) return;
    const stop = new AbortController();
    (async () => {
      const options = { streamMode: "lifecycle", signal: stop.signal };
      for await (const { data } of stream.client.threads.joinStream(threadId, options)) {
        if (data.attempt) return latest.current.joinStream(data.run_id);
      }
    })().catch(() => {});
    return () => stop.abort();
  }, [isPaused, threadId]);

  // What the last message has read as, to show that it came word by word.
  (window.drafts ??= new Set()).add(stream.messages.at(-1)?.content);
  const send = (form) => stream.submit({ messages: [{ type: "human", content: form.get("text") }] });
  return (
    <form action={send} data-thread={threadId} aria-busy={stream.isLoading}>
      <ol>{stream.messages.map((each) => <li key={each.id}>{each.content}</li>)}</ol>
      {stream.interrupt && <p role="status">Waiting: {stream.interrupt.value?.question}</p>}
      {stream.error && <p role="alert">{String(stream.error)}</p>}
      <input name="text" aria-label="Message" />
    </form>
  );
}

createRoot(document.body.appendChild(document.createElement("main"))).render(<Chat />);
