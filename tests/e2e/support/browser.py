"""Drives headless Chromium as a user would. Set MILSERVE_SCREENSHOTS to a folder to see the pages."""

import base64
import csv
import io
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

SCREENS = {"desktop": (1280, 900), "phone": (360, 740)}
STRONGEST = (179, 88, 6)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the page never came to that"
        time.sleep(0.03)
    return result


@contextmanager
def chromium(downloads):
    options = webdriver.ChromeOptions()
    # Chromium's sandbox needs namespaces, which containers do not give.
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu", "--hide-scrollbars"):
        options.add_argument(flag)
    options.add_argument("--window-size=1300,1100")
    options.add_argument("--disable-background-networking")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield Page(driver, downloads)


class Page:
    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.devtools("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(downloads))

    def devtools(self, method, **parameters):
        return self.driver.execute_cdp_cmd(method, parameters)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def open(self, address, screen="desktop"):
        """Of a file or a URL."""
        self.screen, phone = screen, screen == "phone"
        width, height = SCREENS[screen]
        self.driver.get("about:blank")
        self.devtools(
            "Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=phone
        )
        self.devtools("Emulation.setTouchEmulationEnabled", enabled=phone, maxTouchPoints=2)
        self.driver.get(address if isinstance(address, str) else address.as_uri())
        self.loaded()

    def loaded(self):
        def ready():
            assert not (errors := self.run("return !document.querySelector('h1')") and self.errors()), errors
            return self.run("return document.querySelector('h1') && !document.querySelector('.loading')")

        until(ready)
        self.settle()

    def settle(self):
        """Waits until what is due has been drawn."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def errors(self):
        """Chromium itself notes each refused call, which is no fault of a page."""
        return [entry["message"] for entry in self.driver.get_log("browser") if "/milserve.v1." not in entry["message"]]

    def check(self, name):
        """The console is quiet, no user's text became an element, and nothing is wider than the screen."""
        if folder := os.environ.get("MILSERVE_SCREENSHOTS"):
            self.screenshot(Path(folder) / f"{name}-{self.screen}.png")
        assert self.errors() == []
        assert self.all("img, b") == []
        assert self.run("return document.documentElement.scrollWidth") <= SCREENS[self.screen][0]
        assert not [
            word
            for word in ("undefined", "NaN", "[object")
            if word in self.texts("main")[0].replace("is undefined", "")
        ]

    def screenshot(self, path):
        width, height = SCREENS[self.screen][0], self.run("return document.documentElement.scrollHeight")
        clip = {"x": 0, "y": 0, "width": width, "height": min(height, 6000), "scale": 1}
        path.write_bytes(
            base64.b64decode(self.devtools("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)["data"])
        )

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.run("document.querySelector(arguments[0]).scrollIntoView({block: 'center'})", selector)
        self.all(selector)[0].click()

    def choose(self, selector, text):
        Select(self.all(selector)[0]).select_by_visible_text(text)

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)", selector)

    def text(self, selector):
        return self.texts(selector)[0]

    def facts(self, selector="#facts"):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))

    def table(self, selector):
        """A list of cells for each column, by its name."""
        names, cells = self.texts(f"{selector} thead th"), self.texts(f"{selector} tbody :is(th, td)")
        return {name: cells[i :: len(names)] for i, name in enumerate(names)}

    def box(self, selector):
        """Left, top, width and height on the screen, once it has been scrolled to."""
        script = """const node = document.querySelector(arguments[0]);
                    node.scrollIntoView({block: "center"});
                    const {x, y, width, height} = node.getBoundingClientRect();
                    return [x, y, width, height];"""
        return np.array(self.run(script, selector))

    def place(self, selector, shares=(0.5, 0.5)):
        box = self.box(selector)
        self.settle()
        return box[:2] + box[2:] * shares

    def press(self, *keys, holding=None):
        actions = webdriver.ActionChains(self.driver, duration=0)
        (actions.key_down(holding).send_keys(*keys).key_up(holding) if holding else actions.send_keys(*keys)).perform()
        self.settle()

    def tab_to(self, selector):
        """Only with the Tab key, and only onto what shows that it has the focus."""
        for _ in range(200):
            if self.run("return document.activeElement.matches(arguments[0])", f":is({selector}):focus-visible"):
                return
            webdriver.ActionChains(self.driver, duration=0).send_keys(Keys.TAB).perform()
        raise AssertionError(f"the Tab key does not reach {selector}")

    def mouse(self, kind, place, **rest):
        self.devtools("Input.dispatchMouseEvent", type=kind, x=float(place[0]), y=float(place[1]), **rest)
        self.settle()

    def drag(self, start, end):
        self.mouse("mousePressed", start, button="left", buttons=1, clickCount=1)
        self.mouse("mouseMoved", end, button="left", buttons=1)
        self.mouse("mouseReleased", end, button="left", clickCount=1)

    def touch(self, *steps):
        """Each step has the places of the fingers."""
        for i, places in enumerate(steps):
            points = [{"x": float(x), "y": float(y), "id": finger} for finger, (x, y) in enumerate(places)]
            self.devtools("Input.dispatchTouchEvent", type="touchMove" if i else "touchStart", touchPoints=points)
            self.settle()
        self.devtools("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.settle()

    def heat_map(self):
        url = self.run("return document.querySelector('canvas').toDataURL()")
        return np.array(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB"))

    def download(self):
        """The name and the bytes of the file that the page has just saved."""
        (path,) = until(
            lambda: [
                one for one in self.downloads.iterdir() if one.suffix in (".svg", ".png", ".csv") and one.stat().st_size
            ]
        )
        content = path.read_bytes()
        path.unlink()
        # Chromium drops a page's downloads past ten a second.
        time.sleep(0.1)
        return path.name, content

    def save(self, selector, kind):
        """Presses that button of a figure or table."""
        script = "document.querySelector(arguments[0]).closest('figure, .table').querySelector(arguments[1]).click()"
        self.run(script, selector, f"[data-save={kind}]")
        return self.download()[1]

    def save_rows(self, selector):
        return list(csv.DictReader(io.StringIO(self.save(selector, "csv").decode("utf-8-sig"), newline="")))

    def printed(self):
        """The words on the paper, and a picture of each sheet."""
        with tempfile.TemporaryDirectory() as folder:
            pdf = Path(folder) / "printed.pdf"
            pdf.write_bytes(
                base64.b64decode(self.devtools("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
            )
            subprocess.run(["pdftoppm", "-r", "60", pdf, pdf.with_suffix("")], check=True)
            sheets = [np.array(Image.open(path)) for path in sorted(Path(folder).glob("*.ppm"))]
            return subprocess.check_output(["pdftotext", "-raw", pdf, "-"], text=True), sheets
