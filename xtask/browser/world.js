// A home, workspaces and a server of the real `goal`, and the Chromium that looks at them.

/** @import { ChildProcess } from "node:child_process" */
/** @import { GoalView, ListView, StatusView } from "api" */

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

/** Only ever reached by a test that is about to fail. */
export const PATIENCE_MS = 30_000;
const BINARY = process.env["GOAL_BINARY"] ?? "goal";
const REPLAY = fileURLToPath(new URL("replay.js", import.meta.url));

export function launchChromium() {
  const folders = (process.env["PATH"] ?? "").split(path.delimiter);
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error("there is no chromium on PATH; install it");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * @param {string} what
 * @param {() => Promise<unknown>} holds
 */
export async function eventually(what, holds) {
  for (const began = Date.now(); !(await holds()); await sleep(50)) {
    if (Date.now() - began > PATIENCE_MS) throw new Error(`gave up waiting for ${what}`);
  }
}

export class World {
  root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "goal-")));
  #env = {
    PATH: `${this.root}/bin:/usr/bin:/bin`,
    HOME: this.root,
    GOAL_HOME: path.join(this.root, "home"),
    GOAL_SYSTEM_SETTINGS: path.join(this.root, "system.json"),
  };
  /** @type {ChildProcess | undefined} */
  #server;

  /** @param {string} name */
  workspace(name) {
    const folder = path.resolve(this.root, name);
    fs.mkdirSync(folder, { recursive: true });
    return folder;
  }

  /**
   * The command of the ACP agent that replays a recording.
   * @param {string} recording
   */
  replay(recording) {
    return `'${process.execPath}' '${REPLAY}' ${recording}`;
  }

  /**
   * Puts a program on PATH.
   * @param {string} name
   * @param {string} command
   */
  install(name, command) {
    fs.writeFileSync(`${this.workspace("bin")}/${name}`, `#!/bin/sh\nexec ${command}\n`, { mode: 0o755 });
  }

  /**
   * Makes the workspace a git repository, with one commit of what is in it.
   * @param {string} name
   */
  repository(name) {
    const identity = "git config user.name Test; git config user.email test@example.test";
    const script = `git init -q; ${identity}; git add .; git commit -qm start --allow-empty`;
    execFileSync("sh", ["-ec", script], { cwd: this.workspace(name), env: this.#env });
  }

  /**
   * Runs `goal` to its end. A stopped Goal is no error here.
   * @param {string} workspace
   * @param {...string} args
   * @returns {Promise<string>}
   */
  goal(workspace, ...args) {
    const options = { cwd: this.workspace(workspace), env: this.#env };
    return new Promise((resolve, reject) => {
      execFile(BINARY, args, options, (error, stdout) =>
        error && ![3, 4, 5].includes(Number(error.code))
          ? reject(new Error(error.message + stdout))
          : resolve(stdout),
      );
    });
  }

  /**
   * Starts `goal`, for a test that is to signal it.
   * @param {string} workspace
   * @param {...string} args
   */
  start(workspace, ...args) {
    return spawn(BINARY, args, { cwd: this.workspace(workspace), env: this.#env, stdio: "ignore" });
  }

  /**
   * Starts `goal` at a terminal, on which the test types.
   * @param {string} workspace
   * @param {...string} args
   */
  startAtTerminal(workspace, ...args) {
    const program = ["-c", "import pty, sys; pty.spawn(sys.argv[1:])", BINARY, ...args];
    const options = { cwd: this.workspace(workspace), env: this.#env };
    const terminal = spawn("python3", program, { ...options, stdio: ["pipe", "ignore", "ignore"] });
    // It may have ended before the test stops typing.
    terminal.stdin.on("error", () => {});
    return terminal;
  }

  /** @param {string} workspace */
  async current(workspace) {
    const status = /** @type {StatusView} */ (
      JSON.parse(await this.goal(workspace, "status", "--json"))
    );
    return /** @type {GoalView} */ (status.goal);
  }

  /** Starts the server, and gives the link that it prints. */
  async serve(port = "0") {
    const server = spawn(BINARY, ["serve", "--port", port], {
      env: this.#env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    this.#server = server;
    for await (const link of createInterface(server.stdout)) return link;
    throw new Error("goal serve printed no link");
  }

  /** @param {NodeJS.Signals} signal */
  signalServer(signal) {
    this.#server?.kill(signal);
  }

  async stopServer() {
    if (this.#server?.kill("SIGKILL")) await once(this.#server, "exit");
  }

  /** Pauses every Goal that has a runner, and waits until that has left. */
  idle() {
    return eventually("the runners to leave", async () => {
      const { goals } = /** @type {ListView} */ (
        JSON.parse(await this.goal(".", "list", "--json"))
      );
      const driven = goals.filter(({ attached }) => attached);
      for (const { workspace, name } of driven) {
        await this.goal(workspace, "pause", "--name", name).catch(() => {});
      }
      return driven.length === 0;
    });
  }

  /** Ends the server and every runner, and removes all files. */
  async end() {
    await this.stopServer();
    await this.idle();
    fs.rmSync(this.root, { recursive: true, maxRetries: 5 });
  }
}
