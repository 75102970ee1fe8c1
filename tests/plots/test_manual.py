"""The project's own pages agree with its recorded logs. `python3 plots docs` rewrites them."""

import unittest

from made_up import PROJECT

from plots.docs import gallery, links, pages


class Manual(unittest.TestCase):
    def assert_none(self, problems):
        self.assertFalse(bool(problems), "\n" + "\n".join(problems))

    def test_no_block_is_stale(self):
        self.assert_none(pages.refresh(PROJECT, check=True))

    def test_no_figure_is_stale(self):
        self.assert_none(gallery.refresh(PROJECT, check=True))

    def test_no_link_is_broken(self):
        self.assert_none(links.broken(PROJECT))
