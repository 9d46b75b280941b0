// Adds up what this process of Pi has spent.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

// On the process, because /new, /resume and /reload each load the extension again.
const counted: Map<string, any> = ((globalThis as any).heelerUsage ??= new Map());

/** `latest` is a reply that its session does not have yet. Earlier history is left out. */
export function spent(ctx: ExtensionContext, latest?: any) {
  const own = ctx.sessionManager.getEntries().filter((entry) => Date.parse(entry.timestamp) >= performance.timeOrigin);
  for (const each of [...own.map((entry: any) => entry.message ?? entry), latest]) {
    if (each?.usage) counted.set(`${each.timestamp} ${each.toolCallId ?? ""}`, each.usage);
  }
  const total = (part: (usage: any) => number) =>
    [...counted.values()].reduce((sum, usage) => sum + (part(usage) ?? 0), 0);
  return {
    input_tokens: total((usage) => usage.input),
    output_tokens: total((usage) => usage.output),
    cache_read_tokens: total((usage) => usage.cacheRead),
    cache_write_tokens: total((usage) => usage.cacheWrite),
    // Pi says 0 for a model that it has no price for.
    cost: total((usage) => usage.cost?.total) || null,
    model: latest?.model,
  };
}
