"""Drives the label editor as a curator does, and counts their actions."""

import re

from playwright.sync_api import expect


class Editor:
    def __init__(self, page):
        self.page, self.actions = page, 0
        expect(page.locator("#here")).to_contain_text("Frame")
        self.settle()

    def settle(self):
        expect(self.page.locator("#saving")).to_have_attribute("data-state", re.compile("saved|merged|theirs"))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self._count()

    def place(self, x, y):
        """Where a point of the picture is on the page."""
        canvas = self.page.locator("canvas.whole").bounding_box()
        shown = self.page.evaluate("document.querySelector('#player').viewport.placing")
        return canvas["x"] + shown["left"] + x * shown["across"], canvas["y"] + shown["top"] + y * shown["down"]

    def drag(self, box):
        self.page.mouse.move(*self.place(box.x0, box.y0))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(box.x1, box.y1), steps=3)
        self.page.mouse.up()
        self._count()

    def click_frame(self, index, count):
        lanes = self.page.locator("#lanes")
        width = lanes.bounding_box()["width"]
        lanes.click(position={"x": min(max(width * index / (count - 1), 1), width - 1), "y": 5})
        self._count()

    def labels(self):
        self.settle()
        return self.page.evaluate("fetch(document.querySelector('#tools').dataset.labels).then((one) => one.json())")

    def _count(self):
        self.actions += 1
        self.settle()
