"""The walk-through's Python steps print what the page says. The Rust tests run its curl steps."""

import os
import re
import subprocess
import sys

from behaviours import ROOT


def test_the_scripted_agent_prints_what_the_page_shows(admin, keys, tmp_path):
    page = (ROOT / "docs/walkthrough.md").read_text()
    for name, code in re.findall(r"Save this as `(\S+)`.*?```python\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(code)
    [expected] = re.findall(r"python scripted.py\n```\s+```text\n(.*?)```", page, re.DOTALL)
    admin.put("/v1/desks/refunds", json={"description": "Refunds above 200 USD."}).raise_for_status()
    settings = {"HANDOFFD_URL": str(admin.base_url), "HANDOFFD_AGENT_KEY": keys["triage"]}
    settings["PYTHONPATH"] = str(ROOT / "clients/python/src")
    try:
        command = [sys.executable, "scripted.py"]
        assert subprocess.check_output(command, cwd=tmp_path, env=os.environ | settings, text=True) == expected
    finally:
        # The other tests share this server, and expect its usual desks.
        admin.post("/v1/tickets/T-2001/resolve")
        admin.delete("/v1/desks/refunds").raise_for_status()
