"""The alert rules and the dashboard, under Prometheus's own tool and against the real metrics."""

import json
import re
import subprocess
from urllib.request import urlopen

import pytest

from seamwatch.service.totals import Totals
from seamwatch_bridge.codes import Reason, State
from seamwatch_bridge.registers import Status
from support import ROOT, free_port, need_tool, wait_for

RULES, DASHBOARD = ROOT / "monitoring/alerts.yml", ROOT / "monitoring/dashboard.json"
HEALTHY = {
    "up{}": "1x60",
    'seamwatch_seconds_total{state="seeing",reason="none"}': "0+60x60",
    "seamwatch_loop_idle_seconds{}": "0x60",
    "seamwatch_travel_meters_total{}": "0+10x60",
    'seamwatch_valid_meters_total{contact="roof"}': "0+9x60",
    'seamwatch_valid_meters_total{contact="marker"}': "0x60",
    'seamwatch_modbus_up{link="tcp"}': "1x60",
    'seamwatch_flags{bit="wash_lens"}': "0x60",
    "seamwatch_recordings_lost_total{}": "3x60",
    'seamwatch_thread_restarts_total{thread="Loader"}': "0x30 1x30",
}
NO_ROOF = {'seamwatch_valid_meters_total{contact="roof"}': "0+2x60"}
CASES = [
    (None, {}),
    (None, {**NO_ROOF, "seamwatch_travel_meters_total{}": "0+1x60"}),
    (None, {'seamwatch_seconds_total{state="fault",reason="no_frames"}': "0x38 5x21"}),
    ("FewHeights", NO_ROOF),
    ("Down", {"up{}": "1x20 0x40"}),
    ("Fault", {'seamwatch_seconds_total{state="fault",reason="frozen"}': "0+20x60"}),
    ("Hung", {"seamwatch_loop_idle_seconds{}": "9x60"}),
    ("ThreadFailing", {'seamwatch_thread_restarts_total{thread="Loader"}': "0+1x60"}),
    ("NoPlc", {'seamwatch_seconds_total{state="seeing",reason="no_travel"}': "0+60x60"}),
    ("ModbusDown", {'seamwatch_modbus_up{link="tcp"}': "0x60"}),
    ("WashLens", {'seamwatch_flags{bit="wash_lens"}': "1x60"}),
    ("Recalibrate", {'seamwatch_flags{bit="recalibrate"}': "1x60"}),
    ("RecordingsLost", {"seamwatch_recordings_lost_total{}": "0+6x60"}),
]


def promtool(folder, content, *words):
    (path := folder / "given.yml").write_text(json.dumps(content))
    done = subprocess.run([need_tool("promtool"), *words, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_for_its_own_fault_and_for_no_other(tmp_path):
    def case(alert, changes):
        labels = '{job="seamwatch",instance="a",'
        series = [
            {"series": name.replace("{", labels).replace(",}", "}"), "values": values}
            for name, values in (HEALTHY | changes).items()
        ]
        firing = [{"labels": f'{{alertname="Seamwatch{alert}"}}', "value": 1}] if alert else []
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        asked = {"expr": query, "eval_time": "40m", "exp_samples": firing}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [asked]}

    assert {alert for alert, _ in CASES} == {
        None,
        *re.findall(r"Seamwatch(\w+)", RULES.read_text()),
    }
    tests = [case(*own) for own in CASES]
    promtool(tmp_path, {"rule_files": [str(RULES)], "tests": tests}, "test", "rules")


def test_the_dashboard_and_the_rules_ask_only_for_what_the_daemon_serves(site, tmp_path):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [
        re.sub(r"\$__\w+", "5m", own["expr"]) for panel in panels for own in panel["targets"]
    ]
    rules = [{"record": f"query{number}", "expr": own} for number, own in enumerate(queries)]
    promtool(tmp_path, {"groups": [{"name": "all", "rules": rules}]}, "check", "rules")

    site.configure(metrics={"listen": (address := f"127.0.0.1:{free_port()}")})
    site.haul(30)
    site.start().until_right()

    def scraped():
        text = urlopen(f"http://{address}/metrics").read().decode()
        metres = re.search(r'valid_meters_total{contact="roof"} (\S+)', text)
        return float(metres[1]) > 0.5 and "height_meters{" in text and text

    served = set(re.findall(r"^seamwatch_\w+", wait_for(scraped), re.M))
    assert set(re.findall(r"seamwatch_\w+", RULES.read_text() + "".join(queries))) <= served


def test_totals_count_time_and_travel_but_not_jitter_or_a_jump():
    totals, seeing = Totals(0), Status(state=State.SEEING, reason=Reason.NONE, roof_mm=2000)
    dusty = Status(state=State.BLIND, reason=Reason.DUST)
    path = [*range(0, 400, 2), *[400, 402] * 50, 9000, *range(9000, 8800, -2)]
    for tick, position_cm in enumerate(path):
        totals.add(seeing if tick < 300 else dusty, position_cm, tick / 10)
    counted = totals.as_dict()
    assert (counted["meters"], counted["valid_meters"]["roof"]) == pytest.approx((6, 4), abs=0.11)
    assert counted["valid_seconds"] == pytest.approx({"roof": 30, "floor": 0, "marker": 0})
    assert ["blind", "dust", pytest.approx(10)] in counted["seconds"]
