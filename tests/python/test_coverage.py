"""`opwright coverage` on real exports, and its HTML page in headless Chromium."""

import inspect
import json
import os
import shutil

import pytest
import torch
from cases import Case
from command import RUN, opwright, save
from playwright.sync_api import expect, sync_playwright
from torch import nn

MARKUP = "</script><img src=x onerror=alert(1)><!--"


class Head(nn.Module):
    def forward(self, x, rows):
        picked = x[rows]
        return picked[picked > 0]


class Net(nn.Module):
    def __init__(self, name):
        super().__init__()
        self.name = name
        self.add_module(name, Head())

    def forward(self, x, rows):
        return getattr(self, self.name)(x.relu(), rows)


def export(folder, name="head"):
    case = Case(Net(name), (torch.randn(4, 3), torch.tensor([2, 0])))
    save(folder, case, case.export())


def coverage(folder, *arguments):
    result = opwright(folder, "coverage", *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_report_tells_which_call_will_fall_back_and_a_run_agrees(tmp_path):
    export(tmp_path)
    report = json.loads(coverage(tmp_path, "model.pt2", "--format=json"))
    (index,) = (op for op in report["ops"] if op["name"] == "aten::index.Tensor")
    _, line = inspect.getsourcelines(Head.forward)
    assert [(site["module"], site["line"], site["outcome"]) for site in index["sites"]] == [
        ("head (Head)", f"test_coverage.py:{line + 1}", "on_xla"),
        ("head (Head)", f"test_coverage.py:{line + 2}", "falls_back"),
    ]
    assert f"{index['chain'][-1]} ran on the host 1 time " in opwright(tmp_path, *RUN).stdout


class Detector(nn.Module):
    def forward(self, x):
        kept = (x[:, 0] > 0).nonzero()[:, 0]
        boxes = x[kept]
        return boxes[kept % 1, kept % 3], boxes.t()[:, kept % 1], boxes[boxes > 0]


@pytest.mark.parametrize("is_decomposed", [False, True])
def test_a_size_that_depends_on_the_data_leaves_no_doubt(tmp_path, is_decomposed):
    case = Case(Detector(), (torch.randn(4, 3),))
    save(tmp_path, case, case.export().run_decompositions() if is_decomposed else case.export())
    report = json.loads(coverage(tmp_path, "model.pt2", "--format=json"))
    (index,) = (op for op in report["ops"] if op["name"] == "aten::index.Tensor")
    assert [(site["calls"], site["outcome"]) for site in index["sites"]] == [
        (1, "on_xla"),
        (2, "on_xla"),
        (1, "falls_back"),
    ]


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and at the end asserts that it loaded nothing else and logged nothing."""
    page, file, events = browser.new_page(), tmp_path / "coverage.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: events.append(happened))
    page.on("request", lambda asked: asked.url.startswith(file.as_uri()) or events.append(asked))

    def show(*arguments, edit=str):
        file.write_text(edit(coverage(tmp_path, "--format=html", *arguments)), encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert events == []


def names(page):
    return page.locator(".op .name").all_text_contents()


def test_the_chart_shows_the_totals_and_filters_the_list(show, tmp_path):
    report, page = json.loads(coverage(tmp_path, "--format=json")), show()
    core, chart = report["totals"][0], page.locator("#totals > div").first
    expect(chart).to_contain_text(f"{core['on_xla']} of 193")
    share = chart.locator(".lowered").bounding_box()["width"] / chart.bounding_box()["width"]
    # The gaps, and the least width of the small parts, come out of the largest.
    assert share == pytest.approx(core["statuses"]["lowered"] / 193, abs=0.05)

    chart.locator(".view").click()
    expect(page.locator(".op")).to_have_count(core["statuses"]["view"])
    views = {op["name"] for op in report["ops"] if op["core"] and op["status"] == "view"}
    assert set(names(page)) == views
    page.go_back()
    expect(page.locator("#count")).to_have_text("{0:,} of {0:,} ops".format(len(report["ops"])))


def test_filters_combine_and_survive_a_reload(show, tmp_path):
    report, page = json.loads(coverage(tmp_path, "--format=json")), show()
    page.get_by_label("Family", exact=True).select_option("nonzero")
    page.get_by_label("Storage").select_option("host_memory")
    page.get_by_label("Order").select_option("name")
    ops = (op for op in report["ops"] if op["family"] == "nonzero")
    expected = [op["name"] for op in ops if op["storage"] == "host_memory"]
    assert names(page) == expected
    page.reload()
    assert names(page) == expected
    page.locator("input[value=lowered]").check()
    expect(page.get_by_text("No op matches.")).to_be_visible()


def test_rows_are_drawn_as_they_are_reached_and_missing_ops_come_by_use(show, tmp_path):
    # No op is missing, so those on the host stand in.
    ops = json.loads(coverage(tmp_path, "--format=json"))["ops"]
    on_host = [op for op in reversed(ops) if op["status"] == "host"]
    ranked = [op["name"] for op in on_host]

    def edit(html):
        html = html.replace('"missing_by_use":[]', f'"missing_by_use":{json.dumps(ranked)}')
        return html.replace('"status":"host"', '"status":"missing"')

    page = show(edit=edit)
    drawn = len(names(page))
    assert drawn < 200
    page.keyboard.press("End")
    expect(page.locator(".op").nth(drawn)).to_be_attached()
    page.locator("input[value=missing]").check()
    unused = [op["name"] for op in on_host if not op.get("usage") and not op["core"]]
    assert names(page)[0] == "aten::nonzero"
    assert len(unused) > 10 and names(page)[-len(unused) :] == unused


def test_a_pasted_name_finds_the_entry_beside_its_rust(show):
    page = show()
    page.keyboard.type("/torch.ops.aten.add_.Tensor")
    assert names(page)[0] == "aten::add_.Tensor"
    page.locator(".op summary").first.click()
    entry, rust = page.locator("pre.yaml"), page.locator("pre.rust")
    expect(entry).to_contain_text("- op: add.Tensor")
    expect(rust).to_contain_text("fn lower(")
    assert entry.bounding_box()["y"] == rust.bounding_box()["y"]
    page.get_by_role("link", name="aten::add.Tensor", exact=True).click()
    expect(page.locator(".op[open] .name")).to_have_text("aten::add.Tensor")


def test_text_from_a_model_or_a_baseline_stays_text(show, tmp_path):
    export(tmp_path, MARKUP)
    model = (tmp_path / "model.pt2").rename(tmp_path / "<b>net.pt2").name
    old = json.loads(coverage(tmp_path, model, "--format=json"))
    old["ops"].append({"name": MARKUP, "status": "host"})
    (tmp_path / "old.json").write_text(json.dumps(old))

    page = show(model, "--baseline=old.json")
    page.locator(".op summary").first.click()
    expect(page.locator(".detail")).to_contain_text(f"in {MARKUP} (Head)falls back")
    expect(page.locator("#changes")).to_contain_text(MARKUP)
    expect(page.locator("#subject")).to_contain_text("<b>net.pt2: Of 7 calls, 6 will stay on XLA")
    expect(page.locator("img, b")).to_have_count(0)
