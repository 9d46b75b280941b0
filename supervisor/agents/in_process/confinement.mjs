// Decides how a worker's command runs, for an agent whose own sandbox is missing or unfit.

import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, mkdtempSync, readlinkSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";

const LEAVE = "# outside the sandbox";
// Heeler's own sandbox is round the whole agent. No second one is needed, and no command can leave it.
const BOXED = Boolean(process.env.HEELER_IN_SANDBOX);
const COMMITTING = ["status", "diff", "log", "show", "add", "commit", "merge"].map((verb) => `git ${verb}`);

export class Confinement {
  #sandbox;
  #unasked;

  /** Commands may write in `folders`. Those that `allow` lists run as they are. */
  constructor(folders, allow = [], scratch = temporaryFolder()) {
    this.#sandbox = BOXED ? undefined : sandboxFor(folders, scratch);
    this.#unasked = this.#sandbox ? allow : [...COMMITTING, ...allow];
  }

  /** What the model must be told, if anything. */
  get instruction() {
    const told =
      "Your shell commands run in a sandbox, with no network, and can write only in your folder. " +
      `If one needs more, begin it with the line \`${LEAVE}\`, and the user is asked.`;
    return this.#sandbox && told;
  }

  /** The `command` to run in its place, and `asks` if the user must first allow that. */
  judge(command) {
    if (BOXED || isAllowed(command, this.#unasked)) return { command };
    if (!this.#sandbox || command.startsWith(LEAVE)) return { command, asks: true };
    return { command: [...this.#sandbox, "bash", "-c", command].map(quoted).join(" "), confined: true };
  }
}

export function questionAbout(command) {
  return `Run \`${command.replace(LEAVE, "").trim()}\`?`;
}

/** Whether writing to this absolute path writes in the folder, whatever links lie on the way. */
export function isInside(folder, path) {
  return real(path).startsWith(real(folder) + sep);
}

function real(path) {
  if (existsSync(path)) return realpathSync(path);
  const above = real(dirname(path));
  // Writing to a link that leads nowhere creates the file that it names.
  const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? real(resolve(above, readlinkSync(path))) : join(above, basename(path));
}

function temporaryFolder() {
  const scratch = mkdtempSync(join(tmpdir(), "heeler-commands-"));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  return scratch;
}

/** The words that go before a command, on a machine where bubblewrap works. */
function sandboxFor(folders, scratch) {
  const words = ["--ro-bind", "/", "/", "--dev", "/dev", "--unshare-net", "--cap-drop", "ALL"];
  words.push(...[scratch, ...folders].flatMap((each) => ["--bind-try", each, each]));
  words.push("--setenv", "TMPDIR", scratch, "--");
  return spawnSync("bwrap", [...words, "true"]).status === 0 ? ["bwrap", ...words] : undefined;
}

function quoted(word) {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function isAllowed(script, allow) {
  const asked = script.startsWith(`${LEAVE}\n`) ? script.slice(LEAVE.length) : script;
  const bare = asked.replace(/\\.|'[^']*'|"[^"$`\\]*"|2>&1/gs, "_");
  if (/[$`<>()"']/.test(bare)) return false;
  const commands = bare.split(/[;&|\n]/).map((command) => command.trim());
  return commands.every((command) => !command || allow.some((words) => `${command} `.startsWith(`${words} `)));
}
