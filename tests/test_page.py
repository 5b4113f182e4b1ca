import os
import re
import shutil

import openpyxl
import pytest
from conftest import SMALL_MODEL, SMALL_POOL
from playwright.sync_api import expect, sync_playwright
from serving import Service

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(tmp_path):
    if (browser := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        assert not os.environ.get("ASSEMBLER_CI")
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=90_000)
    flags = ["--disable-background-networking", "--disable-component-update"]
    with Service(tmp_path / "data", "--workers", 1) as service, sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=browser, args=flags).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith((service.url, "blob:")) or faults.append(request.url))
        page.goto(service.url)
        yield page
        assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def enter(page, label, text):
    with page.expect_response("**/api/inspect"):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Tab")


def test_decimal_commas_are_read_or_questioned(page, tmp_path):
    (tmp_path / "pool.csv").write_text("id,a,b\nI1,1,0\nI2,1,1\n")
    page.set_input_files("#upload", tmp_path / "pool.csv")
    enter(page, "Theta", "-0,5; 0,5")
    expect(page.locator("#toml")).to_have_value(re.compile(r"theta = \[-0.5, 0.5\]"))
    page.get_by_label("Theta", exact=True).fill("0,5")
    page.keyboard.press("Tab")
    expect(page.locator("#alert")).to_contain_text("could mean two things")


def test_from_upload_through_a_conflict_and_a_swap_to_a_workbook(page, tmp_path):
    (tmp_path / "pool.csv").write_text(SMALL_POOL.replace(",x,", f",{MARKUP},"))
    (tmp_path / "model.toml").write_text(SMALL_MODEL)
    page.set_input_files("#upload", [tmp_path / "pool.csv", tmp_path / "model.toml"])
    expect(page.locator("#columns")).to_contain_text("5 items, with 6 columns")

    press(page, "Add a rule")
    enter(page, "subject of rule 1", "domain == 'y'")
    expect(page.locator("#rules")).to_contain_text("3 items")
    enter(page, "min of rule 1", "3")
    press(page, "Run")
    expect(page.locator("tr.conflicting")).to_contain_text("in conflict")
    press(page, "Make this change and run")
    expect(page.locator("#lead")).to_contain_text("Status: optimal")
    expect(page.get_by_label("min of rule 1")).to_have_value("2")

    press(page, "Swap I3")
    press(page, "Use I5")
    expect(page.get_by_role("button", name="Swap I5")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download report.xlsx")
    download.value.save_as(tmp_path / "report.xlsx")
    cells = {cell.value for row in openpyxl.load_workbook(tmp_path / "report.xlsx")["Form 1"].rows for cell in row}
    assert {"I4", "I5"} <= cells and "I3" not in cells

    enter(page, "min of rule 1", "0")
    press(page, "Run")
    expect(page.locator("#forms")).to_contain_text(MARKUP)
    page.locator("#report summary").press("Enter")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0 == page.frame_locator("iframe").locator("img").count()

    for box in page.get_by_role("checkbox").all()[:2]:
        box.press("Space")
    press(page, "Compare the two ticked runs")
    expect(page.locator("#lead")).to_contain_text("1 item(s) out and 1 in")
