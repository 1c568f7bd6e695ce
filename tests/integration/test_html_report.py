"""report.html in a real browser."""

import pytest
from selenium.webdriver.support.select import Select

from plugins.module_utils._checks.table import run_checks
from plugins.module_utils._model.options import Options
from plugins.module_utils._model.site import Site
from plugins.plugin_utils._config.settings import FleetSettings
from plugins.plugin_utils._fleet.gate import decide_gate
from plugins.plugin_utils._fleet.verdict import build_site_result, build_unread_result
from plugins.plugin_utils._reports.files import write_reports
from plugins.plugin_utils._storage.snapshots import load_saved_site
from tests.lab.browser import Browser
from tests.lab.process import wait_until
from tests.support.recorded_sites import SITES

CSS = "css selector"


def load_recorded_result(name):
    options = Options(verify_registry=False)
    site = Site(load_saved_site(SITES / f"{name}.json", options), options)
    return build_site_result(site, run_checks(site))


@pytest.fixture
def open_report(service, tmp_path):
    driver = service(Browser).driver

    def open_page(sites):
        write_reports(
            str(tmp_path), decide_gate(sites, FleetSettings(), [], {"all": sites, "north": list(sites)[:100]})
        )
        driver.get((tmp_path / "report.html").as_uri())
        return driver

    yield open_page
    assert driver.get_log("browser") == []
    assert driver.execute_script("return performance.getEntriesByType('resource').length") == 0


def open_first_site(page):
    page.find_element(CSS, ".site:not([hidden]) summary").click()
    return wait_until(lambda: page.find_elements(CSS, ".evidence"), "the evidence")[0]


def test_a_thousand_sites_can_be_filtered_down_to_one_and_its_machine(open_report):
    kinds = [load_recorded_result(name) for name in ("healthy", "too-small", "bad-secret", "k3d-desktop")]
    page = open_report({f"site-{n:03}": kinds[n % 4] for n in range(1000)})

    def get_shown_text():
        return page.find_element(CSS, "#shown").text

    assert get_shown_text() == "1000 of 1000 shown"
    Select(page.find_element(CSS, "#verdict")).select_by_visible_text("blocked")
    assert get_shown_text() == "500 of 1000 shown"
    Select(page.find_element(CSS, "#check")).select_by_visible_text("pull_secret does not pass")
    assert get_shown_text() == "250 of 1000 shown"
    Select(page.find_element(CSS, "#group")).select_by_visible_text("north")
    assert get_shown_text() == "25 of 1000 shown"
    for name in ("verdict", "check", "group"):
        Select(page.find_element(CSS, f"#{name}")).select_by_index(0)
    page.find_element(CSS, "#search").send_keys("OVERCLAIMED site-999")
    assert get_shown_text() == "1 of 1000 shown"

    bars = {
        bar.text.split("\n")[0]: bar.find_element(CSS, "i").size["width"]
        for bar in open_first_site(page).find_elements(CSS, ".bar")
    }
    assert list(bars) == ["host", "Docker VM", "nodes claim", "unrequested"]
    assert bars["nodes claim"] == pytest.approx(2 * bars["Docker VM"], abs=2)


def test_markup_stays_text(open_report):
    text = "\"'></template></details><script>document.title=1</script><img src=x onerror=alert(1)> {{ 6 * 7 }}"
    page = open_report({text: build_unread_result("unreachable", text)})
    assert page.find_element(CSS, ".name").text == text
    assert text in open_first_site(page).text
    assert (len(page.find_elements(CSS, "script, img")), page.title) == (1, "Preflight: gate shut")
