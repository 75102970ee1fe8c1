"""Drives headless Chromium through its DevTools pipe, which needs no library and no port."""

import json
import shutil
import subprocess
import threading

PROGRAM = shutil.which("chromium") or shutil.which("google-chrome")
PATIENCE_S = 300
FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # Its sandbox refuses to run as root, which CI is.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


class Chromium:
    def __init__(self, profile):
        # It reads commands on descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", PROGRAM, *FLAGS]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes)
        self.watchdog = threading.Timer(PATIENCE_S, self.process.kill)
        self.watchdog.daemon = True
        self.watchdog.start()
        self.events, self.unread, self.session = [], b"", {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.send(f"{domain}.enable")

    def close(self):
        self.process.communicate(b'{"id": 2, "method": "Browser.close"}\0')
        self.watchdog.cancel()

    def _receive(self):
        while b"\0" not in self.unread:
            if not (more := self.process.stdout.read1()):
                raise RuntimeError("Chromium has ended")
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **parameters):
        message = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self._receive()):
            pass
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, url, width=1280, height=720):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.send("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key)

    def value(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["exceptionDetails"])
        return answer["result"].get("value")
