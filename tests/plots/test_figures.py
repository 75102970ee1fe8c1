"""What `plot` writes, and what its figures say."""

import os
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import made_up
from made_up import HOSTILE, PROJECT, Case, counters, ladder, log, profile, row, shape, suite
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

from plots.exhibits import exhibits_of
from plots.figures.labels import spread
from plots.figures.style import render


def texts_of(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def figures_of(*logs):
    return {exhibit.name: exhibit.draw for exhibit in exhibits_of(logs) if exhibit.draw}


def submissions(**changes):
    rows = [
        row("class/ann/conv.cu", 900, score=99.6, counters={"global_load_bytes": 2000}),
        row("class/bo/conv.cu", status="wrong"),
    ]
    return [{**submission, "kind": "submission", **changes} for submission in rows]


class Files(Case):
    def plot(self, *arguments, python=(), **environment):
        command = [sys.executable, "-B", *python, PROJECT / "plots", "plot", *arguments]
        environment = {**os.environ, **environment}
        return subprocess.run(
            command, capture_output=True, text=True, env=environment, cwd=self.folder
        )

    def test_the_same_log_gives_the_same_bytes_for_everyone(self):
        self.write("log.json", log(ladder()))
        settings = self.write("settings/matplotlibrc", "font.size: 5\naxes.facecolor: red\n")
        common = ("log.json", "--main", "--format=png,svg,pdf", "--out")
        first = self.plot(*common, "a", PYTHONHASHSEED="1", SOURCE_DATE_EPOCH="1")
        self.plot(*common, "b", PYTHONHASHSEED="2", MATPLOTLIBRC=str(settings))
        self.assertEqual(first.stdout.split(), ["a/speedup.png", "a/speedup.svg", "a/speedup.pdf"])
        for path in (self.folder / "a").iterdir():
            self.assertEqual(path.read_bytes(), (self.folder / "b" / path.name).read_bytes(), path)

    def test_without_matplotlib(self):
        result = self.plot(self.write("log.json", log(ladder())), python=["-I", "-S"])
        self.assertEqual(result.returncode, 3)
        self.assertRegex(result.stderr, r"\Aerror: .* has no matplotlib; run .*\n\Z")

    def test_tables_come_in_three_forms(self):
        path = self.write("log.json", log(suite()))
        self.assertEqual(self.call("plot", path, "--format=svg", "--out", self.folder / "o")[0], 0)
        written = {path.name for path in (self.folder / "o").iterdir()}
        forms = ("svg", "md", "csv", "tex")
        self.assertEqual(written, {f"{n}.{form}" for n in ("ratios", "shapes") for form in forms})


class Contents(Case):
    def test_the_speedup_chart(self):
        figure = figures_of(self.read(ladder()))["speedup"]()
        wanted = {"Speedup per step on Toy A", "Measured on Toy A.", "400 µs", "20.0×", "cuDNN"}
        self.assertLessEqual(
            wanted | {"lab (N=10, 100×100, C=100, K=100, 1×1)"}, set(texts_of(figure))
        )
        fp16 = figure.axes[0]
        self.assertEqual(fp16.get_xscale(), "log")
        ends = [round(bar.get_x() + bar.get_width(), 6) for bar in fp16.patches]
        self.assertEqual(ends, [2, 1, 4, 20, 16])
        self.assertEqual(fp16.lines[0].get_xdata()[0], 16)

    def test_a_wrong_kernel_is_named_and_gets_no_bar(self):
        rows = [row("01_a", 10), row("02_b", 5, status="wrong")]
        figure = figures_of(self.read(rows))["speedup"]()
        self.assertIn("wrong", texts_of(figure))
        self.assertEqual(len(figure.axes[0].patches), 1)

    def test_with_no_gpu_the_main_chart_has_recorded_times_beside_counters(self):
        own = [*counters(), row("00_host", 77, device="cpu", shape=shape("small", n=1))]
        recorded = self.read(ladder(), "plots/results/toy/ladder.json")
        main = exhibits_of([self.read(own, gpu=""), recorded])[0]
        text = " ".join(texts_of(main.draw()))
        for part in ("Times: recorded on Toy A", "Counters: emulated, small", "8.00 ms", "6.00 MB"):
            self.assertIn(part, text)
        self.assertNotIn("77.0 µs", text)

    def test_the_roofline_places_steps_by_their_profile(self):
        figure = figures_of(self.read(ladder()), self.read(profile(), "p.json"))["roofline"]()
        dots = [
            tuple(line.get_xydata()[0]) for line in figure.axes[0].lines if line.get_marker() == "o"
        ]
        self.assertEqual(dots, [(1, 0.25), (20, 5)])

    def test_a_crossover_is_marked_where_it_lies(self):
        figure = figures_of(self.read(made_up.filter_sizes()))["filter_sizes"]()
        self.assertIn("flat passes 01_first at 6.0", texts_of(figure))
        ring = next(text for text in figure.axes[0].texts if text.get_text() == "A")
        self.assertEqual([round(value) for value in ring.get_position()], [6, 36])

    def test_two_cards_side_by_side(self):
        logs = self.read(ladder()), self.read([row("03_last", 200)], "b.json", "Toy B")
        texts = set(texts_of(figures_of(*logs)["side_by_side"]()))
        self.assertLessEqual({"Toy A", "Toy B", "400 µs", "200 µs", "2.00×"}, texts)

    def test_the_class_among_the_steps_of_its_own_card(self):
        def texts(gpu):
            logs = self.read(submissions()), self.read(ladder(), "ladder.json", gpu)
            return set(texts_of(exhibits_of(logs)[0].draw()))

        self.assertLessEqual({"ann", "900 µs", "100", "bo", "wrong", "03"}, texts("Toy A"))
        self.assertNotIn("03", texts("Toy B"))

    def test_an_emulated_class_has_no_times(self):
        texts = texts_of(figures_of(self.read(submissions(device="emulator")))["class"]())
        self.assertIn("2.00 kB", texts)
        self.assertNotIn("µs", " ".join(texts))

    def test_labels_move_apart_only_where_they_must(self):
        self.assertEqual(spread([50, 10, 12], gap=10), [50, 6, 16])


class EveryFigure(Case):
    def test_hostile_names_draw_as_text_inside_the_picture(self):
        def renamed(rows):
            return [{**r, "step": r["step"].replace("last", HOSTILE)} for r in rows]

        warmup = [row(HOSTILE, 5, "fp32", kind="warmup", variant=HOSTILE, upload_us=9)]
        parts = (ladder(), profile(), counters(), suite(), made_up.filter_sizes(), warmup)
        logs = [self.read(renamed(rows), f"{i}.json", HOSTILE) for i, rows in enumerate(parts)]
        logs.append(self.read(renamed(ladder()), "other.json", "Toy B"))
        logs.append(self.read(submissions(student=HOSTILE * 9), "class.json", HOSTILE))
        figures = figures_of(*logs)
        kinds = ["speedup", "gains", "roofline", "traffic", "utilisation", "counters", "ratios"]
        kinds += ["shapes", "filter_sizes", "side_by_side", "class"]
        for name in [*kinds, next(name for name in figures if name.startswith("warmup"))]:
            with self.subTest(name), warnings.catch_warnings():
                warnings.filterwarnings("error", "Glyph")
                figure = figures[name]()
                self.assertIn("=1+$x^$", " ".join(texts_of(figure)))
                ElementTree.fromstring(render(figure, "svg"))
                renderer = FigureCanvasAgg(figure).get_renderer()
                drawn = figure.get_tightbbox(renderer)
                self.assertGreaterEqual(min(drawn.x0, drawn.y0), 0)
                self.assertLessEqual(drawn.x1, figure.get_figwidth())
