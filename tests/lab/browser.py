"""Headless Chromium that resolves only loopback hosts."""

import os

from selenium import webdriver

from tests.lab import install
from tests.lab.process import Service

_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--window-size=1440,900"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
)


class Browser(Service):
    def _start(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = str(install.get_debian_program("chromium"))
        # Chromium's sandbox refuses to run as root.
        for flag in (*_FLAGS, f"--user-data-dir={self.directory}", *(["--no-sandbox"] if os.geteuid() == 0 else ())):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        chromedriver = webdriver.ChromeService(
            str(install.get_debian_program("chromedriver")), port=self._reserve_port()
        )
        self.driver = webdriver.Chrome(options, chromedriver)
        self._cleanup.callback(self.driver.quit)

    def reset(self) -> None:
        self.driver.get("about:blank")
