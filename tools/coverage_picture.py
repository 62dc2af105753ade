"""Takes docs/coverage.png from a page that `opwright coverage --format html` wrote."""

import argparse
import os
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).resolve().parents[1] / "docs/coverage.png"
VIEW = "#search=aten::one_hot&open=aten::one_hot"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    address = parser.parse_args().page.resolve().as_uri()
    with sync_playwright() as playwright:
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=path).new_page()
        page.set_viewport_size({"width": 1280, "height": 860})
        page.goto(address + VIEW)
        page.locator("pre.rust").wait_for()
        page.screenshot(path=PICTURE)
    # A palette makes the file a third of the size.
    Image.open(PICTURE).quantize(method=Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
