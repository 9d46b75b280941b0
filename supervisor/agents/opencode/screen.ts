// Opens a run's conversation on OpenCode's screen, which is a thread apart from its server and `plugin.ts`.

import { rmSync } from "node:fs";
import type { Settings } from "./plugin.ts";

const PATIENCE_MS = 5_000;

export default async function screen(api: any, { session, title, scratch, socket }: Settings) {
  // The server's thread is never told that it ends.
  const tidy = () => [scratch, socket].forEach((path) => path && rmSync(path, { recursive: true, force: true }));
  process.once("exit", tidy);
  api.lifecycle.onDispose(tidy);
  const sessionID = session ?? (await api.client.session.create({ title }, { throwOnError: true })).data.id;
  api.route.navigate("session", { sessionID });
  // Nothing is drawn until every plugin has returned.
  void announce(api, sessionID);
}

/** Keys are lost until the prompt has the focus. The server's plugin sees this choice as an event. */
async function announce(api: any, sessionID: string) {
  const deadline = performance.now() + PATIENCE_MS;
  while (!api.renderer.currentFocusedRenderable && performance.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  await api.client.tui.selectSession({ sessionID });
}
