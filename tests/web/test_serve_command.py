import re
import sys

from typer.testing import CliRunner

from oahuman.cli import app
from oahuman.pipeline.reconstructor import Reconstructor
from oahuman.web.server import PageServer, listen


def test_it_serves_on_loopback_until_interrupted(monkeypatch, stand_in):
    def interrupted(server):
        raise KeyboardInterrupt

    monkeypatch.setattr(Reconstructor, "from_pretrained", lambda *_: stand_in)
    monkeypatch.setattr(PageServer, "run_until_stopped", interrupted)
    result = CliRunner().invoke(app, ["serve", "--port", "0"])
    assert result.exit_code == 0 and re.search(r"http://127\.0\.0\.1:\d+/", result.output)


def test_a_missing_extra_is_one_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "gradio", None)
    result = CliRunner().invoke(app, ["serve"])
    assert result.exit_code == 1 and re.fullmatch(r"error: .*web extra.*\n", result.output)


def test_a_port_in_use_is_one_line():
    with listen("127.0.0.1", 0) as taken:
        result = CliRunner().invoke(app, ["serve", "--port", str(taken.getsockname()[1])])
    assert result.exit_code == 1 and re.fullmatch(r"error: cannot .*in use\n", result.output)
