"""The generator of the manual's blocks and figures, and the link check, on a made-up project."""

import made_up
from made_up import Case, counters, filter_sizes, ladder, log, profile, row, shape, suite

from plots.docs import gallery, links, pages
from plots.docs.blocks import BLOCKS

END = "<!-- end generated -->"
LESSON = "steps/03_last/README.md"


def block(words):
    return f"<!-- generated: {words} -->\n{END}\n"


def inline(words):
    return f"It is <!-- generated: {words} -->{END}.\n"


class Blocks(Case):
    def record(self, name, rows, gpu="Toy A"):
        self.write(f"plots/results/{name}.json", log(rows, gpu))

    def docs(self, *options):
        return self.call("docs", "--text", "--root", self.folder, *options)

    def test_every_block(self):
        self.record("h100/ladder", made_up.ladder_with_parts())
        self.record("h100/networks", made_up.network())
        self.record("h200/ladder", [row("03_last", 200)], "Toy B")
        self.record("h100/profile", profile())
        self.record("h100/profile_small", profile(shape=shape("small", n=1)))
        self.record("h100/suite", suite())
        self.record("h100/filter_sizes", filter_sizes())
        self.record("h100/detours", [row("flat", 50, kind="detour", workspace_bytes=3e6)])
        self.record("emulator/counters", counters())
        add = {"kind": "warmup", "dtype": "fp32"}
        warmups = [row("add", 90, variant="cpu", **add), row("add", 9, variant="gpu", **add)]
        self.record("h100/warmup", [*warmups, row("map", picture="0 1\n2 3", **add)])
        self.write("docs/figures/speedup_h200.svg", "")
        loop = {"step": "03_last:1_start", "dtype": "fp16", "cuda": "9.9", "arch": 90}
        code = ["@P0 LDS.64 R2, [R1]", "FFMA R4, R2, R3, R4", "FFMA R5, R2, R3, R5", "BRA .L_x_0"]
        self.write("plots/results/main_loops.json", [{**loop, "registers": 7, "sass": code}])
        endings = [row("auto", 80, variant="plain"), row("auto", 82, variant="fused")]
        self.record("h100/library/fusing", endings)
        ways = [
            {"name": n, "median_us": t, "error": 0.002} for n, t in (("us", 800), ("them", 960))
        ]
        network = {"gpu": "Toy A", "pytorch": "2", "images": [32, 3, 9, 9], "results": ways}
        self.write("plots/results/h100/library/resnet50.json", network)
        sentences = {
            "value 3 int8 time": ">1.00 ms<",
            "value 03 fp16 time card=h200": ">200 µs<",
            "value 03_last fp16 time shape=b": ">10.0 µs<",
            "value 3 fp16 barriers": ">36<",
            "value 3 fp16 profile.main_stall": ">math<",
            "value add:gpu fp32 time": ">9.00 µs<",
            "value ceilings ffma": ">10.0 TOP/s<",
            "value 3:1_start fp16 time": ">1.00 ms<",
            "part 2_loses": "it takes 2.00 ms in fp16, which is 0.50× the speed of 03:1.<",
            "summary networks fp16 mean": ">2.00×<",
            "summary networks fp16 mean fair": ">1.00×<",
            "summary networks int8 mean": ">0.50×<",
            "summary networks int8 ahead all": ">2 of 3<",
            "summary suite fp16 worst": ">0.25× (the best step, picked afterwards)<",
            "ratio 01 01:wide fp16 time": ">4.00×<",
        }
        tables = {
            "result 3": "| 1.00 ms | 2.00 | 3.00× over 02 | 9.00× over 01 | 40% of IMAD | 0.80× |",
            "result 3 card=all": "| fp16 | 200 µs |",
            "parts": "| 1_start | Leap | 30 | 1.00 ms | 8.00× over 01 | – | – |\n"
            "| 2_loses | Stumble | 7 | 2.00 ms | 0.50× over 03:1 | – | – |\n"
            "| conv | Arrive | 5 | 400 µs | 5.00× over 03:2 | 1.00 ms | 3.00× over 02 |\n",
            "part conv": "5.00× the speed of 03:2, and 1.00 ms in int8, which is 3.00×",
            "result 03": "| fp16 | 400 µs | 5.00 | 20.0× over 01 |",
            "bottleneck 3:2_loses time": "| Time | 1.00 ms | 2.00 ms |",
            "ladder time": "| [03_last](README.md) | 400 µs | 1.00 ms |\n| cuDNN",
            "ratio-summary networks": "| auto | cuDNN | fp16 | not 7×7 | 1.00× | 0.50× | deep |",
            "ratios networks": "| deep | fp16 | 80.0 µs | 80.0× | 0.40× | 0.50× | 80.0× | split |",
            "auto-vs-best networks dtype=fp16": "| fp16 | 0.50× | 0.12× | deep |\n",
            "layers networks deep split,split:*": "| 200 µs (0.40×) | 20.0 µs (4.00×) | 80.0 µs |",
            "total networks": "| fp16 | 6 | 570 µs | 480 µs | 0.84× |",
            "fusing": "| fused | 82.0 µs | +2.5% |",
            "whole-network": "| them | 960 µs | 1.20× | 0.20% |",
            "floors": "| 03_last | fp16 | 300 µs | L1 cache | 400 µs | 75% |",
            "variants 1": "| 01_first:wide | fp16 | 2.00 ms | 1.00 | 4.00× |",
            "bottleneck 3": "| Barriers (emulated) | 72 | 36 |",
            "bottleneck 3 profile.l2_bytes dtype=fp16": "| L2 bytes | 2.00 GB | 100 MB |\n",
            "table 3,cudnn time barriers": "| cuDNN | fp16 | 500 µs | – |",
            "mix 03:1 fp16 FFMA LDS.64": "| 03:1 | 2 | 1 | 1 | 7 |",
            "order 03:1 fp16 FFMA LDS.64": "03:1  1 LDS.64, 2 FFMA\n```",
            "sass 03:1 fp16 FFMA 2": "text\nFFMA R4, R2, R3, R4\nFFMA R5, R2, R3, R5\n```",
            "warmup add": "| gpu | 9.00 µs | 10.0× |",
            "warmup map": "```text\n0 1\n2 3\n```",
            "steps": "| [03_last](README.md) | 01 | Finish |",
            "ladder": "| 02_narrow | – | – | 3.00 ms | 3.00× |",
            "headline": "to 400 µs in 03_last, which is 20.0× faster and 1.25× the speed of cuDNN",
            "machine": "| h200 | Toy B |",
            "ceilings": "| DRAM | 100 | GB/s |",
            "counters global_load_bytes": "| 03_last | fp16 | 1.50 kB |",
            "profile compute_percent": "| 03_last | fp16 | 55% |",
            "emulator-vs-ncu": "| 110 | 100 | +10.0% |",
            "detours": "| flat | fp16 | 50.0 µs | 40.0 | 3.00 MB |",
            "filter-sizes": "| 9×9 | fp16 | 81.0 µs | 36.0 µs |",
            "crossovers": "| fp16 | flat | 01_first | 3×3 | 9×9 |",
            "ratios suite": "| Worst row | fp16 |  | 0.25× |",
            "ratio-summary": "afterwards | cuDNN | fp16 | all shapes | 1.59× | 0.25× | c | 2 of 3",
            "figure speedup card=h200": "](../../docs/figures/speedup_h200.svg)",
            "cards": "](../../docs/figures/cards.svg)",
        }
        self.assertEqual({words.split()[0] for words in (*sentences, *tables)}, set(BLOCKS))
        self.write("docs/figures/cards.svg", "")
        for words, expected in {**sentences, **tables}.items():
            with self.subTest(words):
                page = self.write(LESSON, inline(words) if words in sentences else block(words))
                self.assertEqual(self.docs(), (0, LESSON + "\n"))
                self.assertIn(expected, page.read_text())
                self.assertEqual(pages.refresh(self.folder, check=True), [])

    def test_auto_is_held_against_the_tiles_that_only_its_search_tried(self):
        rows = [row("auto", 40, kind="library"), row("split", 40, kind="detour")]
        self.record("h100/networks", [*rows, row("auto", 10, kind="library", variant="search")])
        page = self.write(LESSON, block("auto-vs-best networks"))
        self.assertEqual(self.docs()[0], 0)
        self.assertIn("| fp16 | 0.25× | 0.25× |", page.read_text())

    def test_parts_that_no_log_has_are_said_to_be_not_recorded(self):
        self.record("h100/ladder", ladder())
        page = self.write(LESSON, block("parts") + inline("part conv") + block("part 1_start"))
        self.assertEqual(self.docs()[0], 0)
        self.assertEqual(page.read_text().count("not recorded."), 3)

    def test_a_new_log_makes_a_block_stale_until_it_is_rewritten(self):
        self.record("h100/ladder", ladder())
        page = self.write("README.md", "# Title\n\n" + inline("value 3 fp16 time"))
        self.docs()
        before = page.read_text()
        self.record("h100/ladder", [row("03_last", 300)])
        code, output = self.docs("--check")
        self.assertEqual((code, page.read_text()), (2, before))
        self.assertIn("README.md:3: this block is stale", output)
        self.docs()
        self.assertEqual(page.read_text(), before.replace("400 µs", "300 µs"))

    def test_a_block_that_cannot_be_made_is_explained_and_left_alone(self):
        self.record("h100/ladder", ladder())
        for text, cause in (
            (block("whole-network"), "library/resnet50.json is not recorded"),
            (block("ratios suite"), "plots/results/h100/suite.json is not recorded"),
            (block("ratios suite card=all"), "suite.json is not recorded"),
            (block("layers ladder conv9 3"), "ladder.json has no conv9"),
            (inline("summary ladder fp16 median"), "mean|worst"),
            (block("result 9"), "has 9 on this shape"),
            (block("bottleneck 3 barirers"), 'has "Barirers"'),
            (inline("value 2 fp16 time"), "for 02_narrow in fp16"),
            (block("reslut 3"), "no block has this name"),
            (block("result"), "step"),
            (block("result 3 crad=h200"), "no option is called crad"),
            (inline("result 3"), "needs lines of its own"),
            ("- " + inline("value 3 fp16 time")[6:], "put a word before it"),
            ("<!-- generated: ladder -->\nMy own words.\n" + block("steps"), "lacks its partner"),
            (END, "lacks its partner"),
        ):
            with self.subTest(text):
                page = self.write("README.md", text)
                code, output = self.docs()
                self.assertEqual((code, page.read_text()), (2, text))
                self.assertIn(cause, output)

    def test_examples_and_users_steps_are_left_alone(self):
        self.write("README.md", f"`<!-- generated: x -->`\n\n```\n{block('x')}```\n")
        self.write("steps/mine/README.md", block("x") + "[a](nowhere.md)")
        self.assertEqual(self.docs(), (0, ""))

    def test_a_figure_is_stale_when_its_log_changes_but_not_when_its_drawing_does(self):
        self.record("h100/suite", suite())
        self.assertRegex(gallery.refresh(self.folder, check=True)[0], "ratios_suite.svg.*stale")
        self.assertEqual(self.call("docs", "--root", self.folder)[0], 0)
        figure = self.folder / "docs/figures/ratios_suite.svg"
        figure.write_text(figure.read_text().replace("<path", "<path "))
        self.assertEqual(gallery.refresh(self.folder, check=True), [])
        self.record("h100/suite", suite()[:6])
        self.assertRegex(gallery.refresh(self.folder, check=True)[0], "stale")
        (self.folder / "plots/results/h100/suite.json").unlink()
        self.assertRegex(gallery.refresh(self.folder, check=True)[0], "no longer recorded")


class Links(Case):
    def test_files_and_headings(self):
        self.write(
            "docs/a b.md", "# The `plot` command, fp16\n## Twice\n## Twice\n```\n# Code\n```\n"
        )
        good = ["docs", "docs/a%20b.md#the-plot-command-fp16", "docs/a%20b.md#twice-1", "#here"]
        bad = ["docs/b.md", "docs/a%20b.md#code", "docs/a%20b.md#twice-2", "#there", ".."]
        lines = [f"[`x`]({target})" for target in (*good, *bad)]
        lines += ['<img src="gone.svg">', "[name]: lost.md", "`a[i](j)` [web](https://example.com)"]
        self.write("README.md", "\n".join(["# Here", *lines]))
        found = [problem.split()[4] for problem in links.broken(self.folder)]
        self.assertEqual(found, [*bad, "gone.svg", "lost.md"])
