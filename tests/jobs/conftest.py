import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit


@pytest.fixture(scope="session")
def draw():
    """draw(size, seed) gives rows from one known law. `lift` adds to the log-odds."""

    def rows(size=600, seed=0, lift=0.0, regions="ab"):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(
            {
                "x": random.normal(50, 10, size).round(1),
                "z": random.gamma(3, 2, size).round(2) + 0.1,
                "kind": random.choice(["p", "q", "r"], size),
                "region": random.choice(list(regions), size),
            }
        )
        risk = expit(-0.8 + 0.08 * (frame.x - 50) + 0.6 * (frame.kind == "q") + lift)
        return frame.assign(risk=risk, y=(random.random(size) < risk).astype(int))

    return rows


@pytest.fixture
def spec(tmp_path, monkeypatch):
    """spec(frame, formula=...) writes NAME.yaml, and the frame as NAME.csv, in the folder that `command` runs in."""
    monkeypatch.chdir(tmp_path)

    def write(frame=None, name="job", **keys):
        if frame is not None:
            frame.to_csv(f"{name}.csv", index=False)
        Path(f"{name}.yaml").write_text(yaml.safe_dump({"data": f"{name}.csv", **keys}, sort_keys=False))
        return f"{name}.yaml"

    return write


@pytest.fixture
def stored():
    return lambda folder="reports/job": json.loads(Path(folder, "results.json").read_bytes())


@pytest.fixture(scope="session")
def contents():
    """What a reader of a folder sees: each file's bytes, without the bookkeeping."""

    def read(folder):
        paths = (path for path in Path(folder).rglob("*") if path.is_file() and ".reportgen" not in path.parts)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}

    return read


@pytest.fixture
def stopped_clock(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")


@pytest.fixture
def service(monkeypatch):
    """A server on loopback, whose URL is in ALERTS. Its `answer` is a status, or None to answer without end."""
    pytest.importorskip("apprise")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.answer or 200)
            self.end_headers()
            with suppress(OSError):
                while server.answer is None:
                    self.wfile.write(b" ")
                    time.sleep(0.1)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.answer = [], 200
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("ALERTS", f"json://127.0.0.1:{server.server_port}/Zq9x")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.answer = 200
        server.shutdown()
