"""The HTML report, opened from a file in headless Chromium."""

import csv
import functools
import sys
import tempfile
import unittest
from pathlib import Path

from profiled import BUILD, HOSTILE, HOSTILE_AS_TEXT, MIB, export, perfshim, profile, workshop
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

TESTS = Path(__file__).resolve().parents[3]

MARKUP = """</script><!--<script><img src=x onerror="window.ran=1"> '&amp;\u202egnp.exe"""
MARKUP_AS_TEXT = MARKUP.replace("\u202e", "\\u202e")
COLD_LINES = "".join(f"# cold line {number}\n" for number in range(30))
SCRIPT = f"""import copy
import time


def load():
    return copy.copy(bytearray(48 << 20))  # {MARKUP}


{COLD_LINES}

def crunch(until):
    while time.process_time() < until: sum(range(20000))


table = load()
crunch(3 * time.process_time() + 0.3)  # most of the CPU time, however slow the start was
"""
LOAD, CRUNCH = 6, 42


@functools.cache
def browser():
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,900"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    started = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    unittest.addModuleCleanup(started.quit)
    return started


def write_script(text, name="job.py"):
    path = Path(tempfile.mkdtemp()) / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def rows_of(run, table):
    return list(
        csv.DictReader(perfshim("report", run, "-t", table, "-f", "csv").stdout.splitlines())
    )


class InBrowser(unittest.TestCase):
    page = None

    def setUp(self):
        self.browser = browser()
        if self.page:
            self.browser.get(self.page.as_uri())

    def tearDown(self):
        # A script's error, or a request that the page's policy refused, would be here.
        self.assertEqual(self.browser.get_log("browser"), [])

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        found = self.browser.find_elements(By.CSS_SELECTOR, selector)
        return [each.get_property("textContent") for each in found]

    def frames(self, function):
        return self.browser.find_elements(By.CSS_SELECTOR, f'.frame[title^="{function} "]')

    def open_table(self, name):
        self.click(f"#table-{name} summary", name)
        WebDriverWait(self.browser, 30).until(lambda _: self.texts(f"#table-{name} tbody tr"))

    def plotted(self, section):
        script = "return Chart.getChart(arguments[0]).data.datasets"
        script += ".map((set) => set.data.map((point) => point.bytes ?? point.y ?? point))"
        return self.browser.execute_script(script, self.find(f"#{section} canvas"))

    def click(self, selector, text):
        found = self.find(selector).find_element(By.XPATH, f'.//*[text()="{text}"]')
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        found.click()

    def follow(self, headline, link):
        card = f'//article[contains(h3, "{headline}")]'
        found = self.browser.find_element(By.XPATH, f'{card}//a[text()="{link}"]')
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        found.click()

    def assert_in_view(self, selector):
        script = "return [arguments[0].getBoundingClientRect().top, innerHeight]"
        top, height = self.browser.execute_script(script, self.find(selector))
        self.assertTrue(0 <= top < height, f"{selector} is at {top}")

    def listing(self):
        """The source view's text, by line number."""
        numbers = map(int, self.texts(".listing .line-number"))
        return dict(zip(numbers, self.texts(".listing .code"), strict=True))

    def drag(self, selector, first, last):
        """Drags between two shares of a plot's width. Returns the times there, by the axis."""
        plot = self.find(selector)
        script = """
            arguments[0].scrollIntoView({block: "center"});
            const {left, right, min, max} = Chart.getChart(arguments[1]).scales.x;
            return [left, right, min, max];"""
        left, right, start, end = self.browser.execute_script(
            script, plot, self.find("#memory canvas")
        )
        xs = [round(left + share * (right - left)) for share in (first, last)]
        actions = ActionChains(self.browser, duration=0)
        actions.move_to_element_with_offset(plot, xs[0] - plot.size["width"] // 2, 0)
        actions.click_and_hold().move_by_offset(xs[1] - xs[0], 0).release().perform()
        return [start + (end - start) * (x - left) / (right - left) for x in xs]

    def axis(self, section):
        script = "const {min, max} = Chart.getChart(arguments[0]).scales.x; return [min, max]"
        return self.browser.execute_script(script, self.find(f"#{section} canvas"))


class Workshop(InBrowser):
    @classmethod
    def setUpClass(cls):
        cls.page = export(workshop("8", HOSTILE), "report.html")

    def test_the_top_gives_the_peak_and_what_held_it(self):
        self.assertIn("10 MiBpeak heap", self.texts(".tile"))
        self.assertIn("hold_cache", "".join(self.texts("#findings .finding")))
        self.assertEqual(max(self.plotted("memory")[1]) >> 20, 10)

    def test_a_leak_is_drawn_rising_under_its_line(self):
        run = profile(BUILD / "tests/hosts/command/story", "leak")
        self.browser.get(export(run, "leak.html").as_uri())
        script = "return Chart.getChart(arguments[0]).data.datasets[2].label"
        label = self.browser.execute_script(script, self.find("#holders canvas"))
        self.assertRegex(label, r"^leak \(story\.c:\d+\)$")
        levels = self.plotted("holders")[2]
        self.assertEqual(levels, sorted(levels))
        self.assertGreater(levels[-1], levels[0] + (4 << 20))

    def test_the_summary_has_the_timer_tree(self):
        self.click("#summary", "Regions")
        self.assertRegex(self.find("#summary").text, r"Regions.*\n(.*\n)+.* inner\n")

    def test_the_flame_graph_switches_measure(self):
        Select(self.find("#flame-graph select")).select_by_visible_text("Heap at the peak")
        self.assertEqual(len(self.frames("hold_cache")), 1)
        Select(self.find("#flame-graph select")).select_by_visible_text("Heap live at the end")
        self.assertEqual(self.frames("hold_cache"), [])
        self.assertEqual(len(self.frames("leak_index")), 1)

    def test_the_flame_graph_zooms_and_searches(self):
        Select(self.find("#flame-graph select")).select_by_visible_text("Heap at the peak")
        whole = self.find(".flame").size["width"]
        self.assertAlmostEqual(self.frames("leak_index")[0].size["width"] / whole, 0.2, delta=0.01)
        self.frames("leak_index")[0].click()
        self.assertAlmostEqual(self.frames("leak_index")[0].size["width"], whole, delta=1)
        self.click("#flame-graph", "Show all stacks")
        self.find("#flame-graph input[type=search]").send_keys("HOLD_")
        self.assertEqual(len(self.texts(".frame.match")), 1)
        self.assertRegex(self.find("#flame-graph .status").text, r"8\S* MiB, 80\.\d%")

    def test_tables_sort_and_filter(self):
        self.open_table("latency")
        column = self.texts("#table-latency th").index("mean") + 1
        means = f"#table-latency td:nth-child({column})"
        self.find(f"#table-latency th:nth-child({column})").click()
        self.assertEqual(self.texts(means), [f"{mean} ns" for mean in range(60, 0, -10)])
        self.find(f"#table-latency th:nth-child({column})").click()
        self.find("#table-latency input").send_keys("chip1")
        self.assertEqual(self.texts(means), ["40 ns", "50 ns", "60 ns"])

    def test_histograms_and_heat_maps_show_the_values(self):
        self.assertEqual(self.plotted("histograms"), [[8, 1]])
        grid = self.find("#heat-maps table").text.split()
        self.assertEqual(grid[:4], ["bank0", "bank1", "bank2", "chip0"])
        self.assertEqual(grid[-7:], ["chip1", "40", "ns", "50", "ns", "60", "ns"])

    def test_a_hostile_name_stays_text(self):
        self.open_table("regions")
        Select(self.find("#flame-graph select")).select_by_visible_text("Time in regions")
        self.assertIn(HOSTILE_AS_TEXT, self.texts("#table-regions td"))
        self.assertIn(HOSTILE_AS_TEXT, self.texts(".frame .name"))
        self.assertEqual(self.texts("img"), [])
        self.assertIsNone(self.browser.execute_script("return window.ran"))

    def test_a_run_with_only_its_process_table_opens(self):
        self.browser.get(export(workshop("1", counters="process"), "bare.html").as_uri())
        self.assertEqual(self.texts("#tables b"), ["process"])
        self.assertIn("needs -g", self.find("#lines").text)

    def test_the_first_releases_recordings_open(self):
        page = Path(tempfile.mkdtemp()) / "released.html"
        perfshim("report", TESTS / "fixtures/format-1", "-o", page)
        self.browser.get(page.as_uri())
        self.assertIn("heap_stacks", self.texts("#tables b"))
        self.assertGreater(len(self.texts(".frame")), 1)
        self.assertIn("Table: gpu_idle", self.texts(".evidence a"))
        self.assertNotIn("Lanes", self.texts(".evidence a"))  # its only lane is another program's

    def test_a_stack_in_a_table_opens_to_all_its_frames(self):
        self.open_table("heap_stacks")
        self.find("#table-heap_stacks input").send_keys("leak_index")
        self.find("#table-heap_stacks td.text").click()
        (stack,) = self.texts("#table-heap_stacks td.open")
        self.assertRegex(stack, r"^leak_index \(workshop.c:\d+\)\nmain .*\n(.*\n)*_start")

    def test_a_compiled_programs_source_is_that_of_its_file(self):
        lines = (TESTS / "hosts/exports/workshop.c").read_text().splitlines()
        shown = self.listing()
        self.assertIn("        blocks[i] = malloc(MIB);", shown.values())
        self.assertEqual(shown, {number: lines[number - 1] for number in shown})


class Script(InBrowser):
    @classmethod
    def setUpClass(cls):
        cls.run_folder = profile(sys.executable, write_script(SCRIPT), counters="+time")
        cls.page = export(cls.run_folder, "report.html")

    def test_the_page_starts_with_the_findings_and_their_lines(self):
        self.assertEqual(self.texts("h2")[0].removesuffix("whole run: has no times"), "Findings")
        self.assertIn(f"{CRUNCH}{SCRIPT.splitlines()[CRUNCH - 1].strip()}", self.texts(".quoted"))
        self.assertIn("free it sooner", "".join(self.texts(".finding .advice")))

    def test_nothing_that_the_terminal_says_is_lost(self):
        said = perfshim("report", self.run_folder).stdout.split("\nMore: ")[0]
        page = " ".join(self.texts("header, #findings :is(h2, h3, span, p, li), #summary"))
        whole_words = [word for word in said.split() if word.isalnum()]
        self.assertGreater(len(whole_words), 100)
        self.assertEqual([word for word in whole_words if word not in page], [])

    def test_a_finding_leads_to_its_line_in_the_source(self):
        self.follow("crunch", "Source")
        self.assertEqual(self.texts(".listing .marked .line-number"), [str(CRUNCH)])
        self.assert_in_view(".listing .marked")

    def test_a_finding_leads_to_the_stacks_of_its_line_in_its_measure(self):
        self.follow("The heap peaked", "Flame graph: Heap at the peak")
        self.assert_in_view(".frame.focused")
        self.assertEqual(self.texts(".frame.focused .name"), [f"load (job.py:{LOAD})"])
        self.assertRegex(self.find("#flame-graph .status").text, f"job.py:{LOAD}: 96 MiB")
        self.follow("crunch", "Flame graph: CPU time")
        self.assertEqual(self.texts(".frame.focused .name"), [f"crunch (job.py:{CRUNCH})"])
        self.assertEqual(self.frames("load"), [])

    def test_a_finding_leads_to_its_holder(self):
        self.follow("The heap peaked", "Memory over time")
        self.assert_in_view("#holders")
        self.assertEqual(self.texts("#holders .marked a"), [f"load (job.py:{LOAD})"])

    def test_lines_has_the_columns_that_matter_and_sorts(self):
        self.assertEqual(self.texts("#lines th")[0], "CPU")
        self.assertNotIn("GPU", self.texts("#lines th"))
        for heading, line in ("at peak", LOAD), ("CPU", CRUNCH):
            self.click("#lines thead", heading)
            self.assertEqual(self.texts("#lines td.text a")[0], f"job.py:{line}")

    def test_the_source_has_costs_in_the_margin_and_folds_what_is_cold(self):
        column = self.texts(".listing th").index("at peak") + 1
        margin = f'//tr[td[@class="line-number"]="{LOAD}"]/td[{column}]'
        self.assertEqual(self.browser.find_element(By.XPATH, margin).text, "96 MiB")
        self.assertNotIn("# cold line 15", self.listing().values())
        for fold in self.texts(".listing button"):
            self.click(".listing", fold)
        expected = SCRIPT.replace(MARKUP, MARKUP_AS_TEXT).splitlines()
        self.assertEqual(list(self.listing().values()), expected)

    def test_the_flame_graph_switches_between_own_python_and_all_frames(self):
        self.follow("The heap peaked", "Flame graph: Heap at the peak")
        self.click(".switch", "Own")
        own = [f"<module> (job.py:{CRUNCH + 3})", f"load (job.py:{LOAD})"]
        self.assertEqual(self.texts(".frame .name"), ["through this line: 96 MiB", *own])
        self.click(".switch", "Python")
        self.assertEqual(self.texts(".frame .name")[1:3], own)
        self.assertRegex("|".join(self.texts(".frame .name")[3:]), r"^copy \(copy\.py:\d+\)$")
        self.assertEqual(self.frames("Py_RunMain"), [])
        self.click(".switch", "All")
        self.assertIn("Py_RunMain", "".join(self.texts(".frame .name")))

    def test_markup_in_the_source_stays_text(self):
        self.follow("The heap peaked", "Flame graph: Heap at the peak")
        for selector in (
            ".quoted",
            "#lines .code",
            ".listing .code",
            "#holders .code",
            ".frame .code",
        ):
            self.assertIn(MARKUP_AS_TEXT, "".join(self.texts(selector)), selector)
        self.assertNotIn("\u202e", self.texts("main")[0])
        self.assertEqual(self.texts("img"), [])
        self.assertIsNone(self.browser.execute_script("return window.ran"))

    def test_no_source_leaves_every_line_out_of_the_file(self):
        page = export(self.run_folder, "shared.html", "--no-source")
        for piece in "import copy", "bytearray(48", "gnp.exe", "cold line", "sum(range", "= load()":
            self.assertIn(piece, self.page.read_text())
            self.assertNotIn(piece, page.read_text())
        self.browser.get(page.as_uri())
        self.assertEqual(self.listing()[LOAD], "")
        self.assertIn("--no-source", self.find("#source").text)


class SourceFiles(InBrowser):
    HOLD = "held = bytearray(32 << 20)"

    def open_run(self, run):
        page = export(run, "report.html")
        self.browser.get(page.as_uri())
        return page

    def assert_row_without_text(self, run, line=1):
        self.assertNotIn("bytearray(", self.open_run(run).read_text())
        self.assertIn(f"job.py:{line}", self.texts("#lines td.text a"))
        self.assertEqual(self.listing()[line], "")
        self.assertIn("The file is missing, has changed", self.find("#source").text)

    def test_a_missing_file(self):
        script = write_script(self.HOLD)
        run = profile(sys.executable, script)
        script.unlink()
        self.assert_row_without_text(run)

    def test_a_changed_file(self):
        script = write_script(self.HOLD)
        run = profile(sys.executable, script)
        script.write_text("other = bytearray(1)\n")
        self.assert_row_without_text(run)

    def test_a_huge_file(self):
        script = write_script(self.HOLD + f"\n#{'x' * 999}" * 9000)
        self.assert_row_without_text(profile(sys.executable, script))

    def test_a_file_that_is_not_utf_8(self):
        script = write_script(f"# coding: latin-1\n{self.HOLD}  # caf\xe9\n".encode("latin-1"))
        self.assert_row_without_text(profile(sys.executable, script), line=2)

    def test_a_file_edited_after_perfshim_run_keeps_the_lines_that_were_saved(self):
        script = write_script(self.HOLD + "\n# before\n")
        run = script.parent / "run"
        self.assertEqual(perfshim("run", "-o", run, "--", sys.executable, script).returncode, 0)
        script.write_text("# after\n" + self.HOLD)
        self.assertNotIn("# after", self.open_run(run).read_text())
        self.assertEqual(self.listing()[1], self.HOLD)

    def test_only_the_costly_part_of_a_large_file_is_embedded(self):
        script = write_script(f"#{'x' * 99}\n" * 20000 + self.HOLD)
        page = self.open_run(profile(sys.executable, script))
        self.assertEqual(self.listing()[20001], self.HOLD)
        self.assertIn("lines left out for size", self.find("#source").text)
        self.assertLess(page.read_text().count("x" * 99), 10)
        self.assertLess(page.stat().st_size, MIB)

    def test_a_files_name_stays_text(self):
        name = '<img src=x onerror="window.ran=1"><!--\'\u202eyp.py'
        self.open_run(profile(sys.executable, write_script(self.HOLD, name)))
        self.assertIn(name.replace("\u202e", "\\u202e"), self.texts("#source b"))
        self.assertEqual(self.texts("img"), [])


class Span(InBrowser):
    @classmethod
    def setUpClass(cls):
        cls.run_folder = profile(BUILD / "smooth", counters="+trace")
        cls.page = export(cls.run_folder, "report.html")
        cls.events = rows_of(cls.run_folder, "trace")

    def kernels_listed(self):
        rows = self.browser.find_elements(By.CSS_SELECTOR, "#lanes tbody tr")
        return sum(int(row.text.split()[2]) for row in rows if row.text.startswith("kernel "))

    def kernels_between(self, start, end):
        return sum(
            event["kind"] == "kernel"
            and start - int(event["duration_ns"]) <= int(event["start_ns"]) <= end
            for event in self.events
        )

    def test_the_device_has_a_lane_below_the_hosts(self):
        self.assertEqual(self.kernels_listed(), self.kernels_between(0, float("inf")))
        script = """
            const canvas = arguments[0];
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const rowsWith = (...colour) => [...Array(data.length / 4).keys()]
              .filter((at) => colour.every((part, i) => Math.abs(data[4 * at + i] - part) < 3))
              .map((at) => Math.floor(at / canvas.width));
            return [rowsWith(0xc7, 0xa6, 0xe8).at(-1), rowsWith(0xf5, 0x9a, 0x45)[0]];"""
        compiles, kernels = self.browser.execute_script(script, self.find("#lanes canvas"))
        self.assertLess(compiles, kernels)

    def test_a_drag_filters_the_charts_and_the_lanes(self):
        whole = self.axis("memory")
        dragged = self.drag("#lanes canvas", 0.25, 0.75)
        start, end = self.axis("memory")
        pixel = (whole[1] - whole[0]) / 1000
        self.assertAlmostEqual(start, dragged[0], delta=2 * pixel)
        self.assertAlmostEqual(end, dragged[1], delta=2 * pixel)
        self.assertEqual(self.axis("holders"), [start, end])
        self.assertEqual(self.kernels_listed(), self.kernels_between(start, end))
        starts = sorted(int(each["start_ns"]) for each in self.events if each["kind"] == "kernel")
        self.browser.execute_script("span.choose({from: 0, to: arguments[0]})", starts[9])
        self.assertEqual(self.kernels_listed(), 10)
        self.click("#span", "Show the whole run")
        self.assertEqual(self.axis("memory"), whole)

    def test_a_drag_filters_tables_with_times_and_says_what_has_none(self):
        self.assertFalse(self.find("#span").is_displayed())
        process = self.events[0]["process"]  # the linkers that it starts have later clocks
        self.open_table("timeline")
        self.drag("#memory canvas", 0.5, 0.75)
        start, end = self.axis("memory")
        for table, begins, lasts in (
            ("timeline", "time_ns", "window_ns"),
            ("compiles", "start_ns", "wall_ns"),
        ):
            inside = [
                row
                for row in rows_of(self.run_folder, table)
                if row["process"] == process and start - int(row[lasts]) <= int(row[begins]) <= end
            ]
            self.browser.execute_script("arguments[0].reveal()", self.find(f"#table-{table}"))
            shown = self.texts(f"#table-{table} td:first-child")
            self.assertEqual(shown.count(process), len(inside), table)
            self.assertEqual(self.find(f"#table-{table} .badge").text, "filtered by the span")
        self.assertRegex(self.find("#span").text, "no times.*Findings, Lines, Source, Flame graph")
        for part in "#flame-graph", "#table-heap_stacks":
            self.assertEqual(self.find(f"{part} .badge").text, "whole run: has no times")

    def test_a_narrow_window_keeps_the_page_readable(self):
        size = {"width": 420, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.browser.refresh()
        self.drag("#memory canvas", 0.25, 0.75)
        self.assertTrue(0 < self.find("#span").size["height"] < 60)
        self.assertLessEqual(self.find("html").get_property("scrollWidth"), size["width"])

    def test_a_finding_leads_to_the_memory_of_the_process_that_it_names(self):
        host = BUILD / "tests/hosts/exports/workshop"
        script = write_script("import os\nos.kill(os.getpid(), 9)\n")
        run = profile("sh", "-c", '"$0" 64; "$1" "$2"; true', host, sys.executable, script)
        self.browser.get(export(run, "killed.html").as_uri())
        chosen = Select(self.find("#memory select"))
        self.assertRegex(chosen.first_selected_option.text, "^workshop")
        self.follow("python", "Memory over time")
        self.assertRegex(chosen.first_selected_option.text, "^python")
        self.assertIn("All processes are added up", self.find("#lines").text)

    def test_the_wall_time_is_that_of_the_run_and_not_of_its_longest_process(self):
        run = profile("sh", "-c", "sleep 0.2; exec sleep 0.2")
        self.browser.get(export(run, "exec.html").as_uri())
        script = "return run.headlines.find((each) => each.title === 'wall time').value"
        self.assertGreater(self.browser.execute_script(script), 0.4e9)

    def test_processes_share_one_clock(self):
        host = BUILD / "tests/hosts/exports/workshop"
        run = profile("sh", "-c", '"$0" 1; sleep 0.2; "$0" 8; true', host)
        self.browser.get(export(run, "two.html").as_uri())
        later = self.axis("memory")
        Select(self.find("#memory select")).select_by_index(1)
        self.assertGreater(later[0], self.axis("memory")[0] + 0.2e9)


class Sweep(InBrowser):
    def open_sweep(self, end):
        shapes = [(m, n) for m in ("64", "8", "512") for n in ("1", "2")]
        words = [word for m, n in shapes for word in ("m", m, "n", n, "type", MARKUP, end)]
        run = profile(BUILD / "tests/hosts/exports/sweep", *words)
        self.browser.get(export(run, "sweep.html").as_uri())
        return {(row["m"], row["n"]): row for row in rows_of(run, "benchmarks")}

    def test_a_line_for_each_combination_of_the_other_arguments(self):
        rows = self.open_sweep(".")
        for line, n in zip(self.plotted("benchmarks"), "12", strict=True):
            for rate, m in zip(line, ("8", "64", "512"), strict=True):
                self.assertAlmostEqual(rate, 2000 / int(rows[m, n]["total_ns"]), places=3)
        Select(self.find("#benchmarks [name=Against]")).select_by_visible_text("n")
        self.assertEqual([len(line) for line in self.plotted("benchmarks")], [2, 2, 2])

    def test_time_stands_in_where_no_work_was_declared(self):
        rows = self.open_sweep("idle")
        times = [[int(rows[m, n]["mean_ns"]) for m in ("8", "64", "512")] for n in "12"]
        self.assertEqual(self.plotted("benchmarks"), times)
