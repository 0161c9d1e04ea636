"""mglint as a repository meets it: files and folders, configuration, baselines, CI formats."""

import json
import re
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from onnx import numpy_helper

from support.lint_models import broken, model, node, save, tensor, weight, with_dead

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


class Repository:
    def __init__(self, tools):
        self.tools, self.root = tools, tools.scratch

    def add(self, name, content, **options):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        if isinstance(content, bytes):
            path.write_bytes(content)
            return path
        return save(content, path, **options)

    def run(self, *args, status, folder="."):
        return self.tools.run("mglint", *args, status=status, cwd=self.root / folder)

    def report(self, *args, status=(0, 1), folder="."):
        return json.loads(
            self.run("--output-format=json", *args, status=status, folder=folder).stdout
        )

    def found(self, *args, **options):
        return [(f["file"], f["rule"]) for f in self.report(*args, **options)["findings"]]

    def messages(self, *args):
        return [f["message"] for f in self.report(*args)["findings"]]


@pytest.fixture
def repo(tools):
    return Repository(tools)


def test_exit_statuses(repo):
    repo.add("clean.onnx", with_dead())
    repo.add("warns.onnx", with_dead("a"))
    repo.add("fails.onnx", broken())
    done = repo.run("clean.onnx", status=0)
    assert done.stdout + done.stderr == ""
    repo.run("warns.onnx", status=1)
    repo.run("warns.onnx", "--fail-on", "error", status=0)
    repo.run("fails.onnx", "--fail-on", "error", status=1)
    assert repo.found("absent.onnx", status=1) == [("absent.onnx", "unreadable-file")]
    for usage in ([], ["--nonsense"], ["--select=nonsense", "."], ["--target=ort", "."]):
        assert repo.run(*usage, status=2).stderr


def test_every_rule_example_gets_its_finding(repo):
    rules = re.findall(r"^  (\S+)", repo.run("--list-rules", status=0).stdout, re.M)
    for rule in rules:
        text = repo.run("--explain", rule, status=0).stdout
        if example := re.search(r"^    model .*^    }$", text, re.M | re.S):
            repo.add(f"{rule}.mgir", example[0])
    findings = repo.report(".")["findings"]
    examples = {path.stem for path in repo.root.iterdir()}
    assert len(examples) > 35
    assert {f["rule"] for f in findings if f["file"] == f["rule"] + ".mgir"} == examples
    assert all(f["hint"] and f["location"] for f in findings)


def test_folders_are_walked_in_a_stable_order(repo):
    names = [f"{folder}/m{index:02}.ONNX" for folder in "ab" for index in range(12)]
    for name in reversed(names):
        repo.add(name, with_dead("a"))
    for name in (".venv/m.onnx", "node_modules/m.onnx", "a/._m.onnx", "a/readme.txt"):
        repo.add(name, "not a model")
    (repo.root / "a/loop").symlink_to(repo.root)
    expected = [(name, "dead-value") for name in names]
    assert repo.found(".") == repo.found("--jobs=1", "a", "b", "./a/m00.ONNX") == expected


def test_other_programs_files_are_skipped_but_damaged_models_are_not(repo):
    others = {
        "package.json": '{"name": "app", "dependencies": {"graph": "1.0"}}',
        "config.pbtxt": 'name: "net"\nplatform: "onnxruntime_onnx"\n',
        "frozen.pb": b"\x0a\x10\x0a\x01x\x12\x0bPlaceholder",
        "macro.ms": "fn hello = print 1\n",
    }
    for name, content in others.items():
        repo.add(name, content)
    for args in (["."], others):
        assert sorted(repo.report(*args, status=0)["skipped"]) == sorted(others)
    whole = model([node("Add", ["x", "w"], ["y"])], [weight("w")]).SerializeToString()
    damaged = {"cut.pb": whole[:-20], "empty.onnx": b"", "old.ms": bytes(64)}
    for name, content in damaged.items():
        repo.add(name, content)
    assert repo.found(".", "--select=cycle") == [(name, "unreadable-file") for name in damaged]


@pytest.mark.parametrize("side", ["m.onnx.data", "m.onnx_data", "weights.bin"])
def test_a_side_file_lints_its_model_once(repo, side):
    values = np.array([0.5, np.nan, 1, 2], np.float32)
    proto = model([node("Mul", ["x", "w"], ["y"])], [numpy_helper.from_array(values, "w")])
    repo.add("m.onnx", proto, save_as_external_data=True, location=side, size_threshold=0)
    repo.add("other.onnx", broken())
    assert repo.found(side) == repo.found(side, "m.onnx") == [("m.onnx", "non-finite-weight")]


@pytest.mark.parametrize(("side", "owner"), [("m.msw", "m.ms"), ("constants.ptd", "net.pte")])
def test_a_damaged_side_file_still_leads_to_its_model(repo, side, owner):
    repo.add(owner, with_dead("a"))  # Only the names matter here.
    repo.add(side, b"")
    assert repo.found(side) == [(owner, "dead-value")]


def test_lfs_pointers_fail_unless_allowed(repo):
    repo.add("m.onnx", LFS_POINTER)
    assert "run git lfs pull" in repo.run(".", status=1).stdout
    repo.add(".mglint.yaml", "allow-lfs-pointers: true")
    repo.run(".", status=0)


def test_the_nearest_configuration_applies(repo):
    repo.add(
        ".mglint.yaml",
        """
        severity: {dead-value: error}
        exclude: [vendor/, "*.tmp.onnx"]
        exempt:
          - {rules: dead-value, values: "debug_*"}
        overrides:
          - files: old/**/m.onnx
            severity: {dead-value: note}
          - files: ./lab
            exempt: {operators: [Neg]}
        """,
    )
    repo.add("own/.mglint.yaml", "")
    for name in ("m", "old/m", "old/a/b/m", "a/old/m", "lab/m", "own/m", "a/vendor/m", "m.tmp"):
        repo.add(f"{name}.onnx", with_dead("a", "debug_a") if name != "own/m" else with_dead("a"))
    assert {f["file"]: f["severity"] for f in repo.report(".")["findings"]} == {
        "m.onnx": "error",
        "a/old/m.onnx": "error",
        "old/m.onnx": "note",
        "old/a/b/m.onnx": "note",
        "own/m.onnx": "warning",
    }
    repo.run("m.onnx", status=0, folder="old/a/b")
    repo.run("a/vendor/m.onnx", status=0)
    assert len(repo.found("--isolated", "lab")) == 2


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
    ],
)
def test_configuration_as_editors_save_it(repo, encode):
    repo.add("m.onnx", with_dead("entrée"))
    repo.add(".mglint.yaml", encode("---\n# Réglages\nignore:\nexempt:\n  - values: entrée\n"))
    repo.run(".", status=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nignroe: []", ":2:1: error: unknown key 'ignroe'; did you mean 'ignore'?"),
        ("ignore:\n- dead-vaule", ":2:3: error: there is no rule 'dead-vaule'; did you mean"),
        ("severity: {cycle: eror}", "did you mean 'error'?"),
        ("target: onnxruntim", "did you mean 'onnxruntime'?"),
        ("budgets:\n  file-size: 1,5 MB", "expected a value such as"),
        ("budgets: {delegate-coverage: 90}", "expected a share"),
        ("overrides: [{files: nowhere, selct: []}]", "did you mean 'select'?"),
        ("overrides: [{ignore: cycle}]", "an override needs 'files'"),
        ("ignore: []\nignore: []", ":2:1: error: 'ignore' is given twice"),
        ("interface:\n  inputs:\n    x: f23[1]", "unknown element type 'f23'"),
        ("ignore: [", ".mglint.yaml:1:"),
        ("severity:\n\tcycle: off\nignore: []", "not tabs"),
        ("exclude: *.onnx", "put a pattern that starts with * in quotes"),
        ("interface: {inputs: {x: f32[1,3]}}", "put a type such as f32[1,3] in quotes"),
        ("ignore: []\n---\nselect: []", ":2:1: error: expected one YAML document"),
        ("schemas: absent.yaml", "absent.yaml: error: cannot open"),
    ],
)
def test_a_mistake_in_the_configuration_stops_the_run(repo, text, message):
    repo.add("m.onnx", broken())
    repo.add(".mglint.yaml", text)
    done = repo.run(".", status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_bad_usage_is_not_coloured_in_a_pipe(repo):
    assert repo.run("--explain", "dead", status=2).stderr.startswith("mglint: error: there is no")


def test_the_manuals_configurations_load(repo):
    repo.add("m.onnx", with_dead())
    repo.add("ops/vendor.yaml", "dialect: vendor")
    page = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", page, re.S)
    assert examples
    for example in examples:
        repo.add(".mglint.yaml", example)
        repo.run(".", status=0)


def test_budgets(repo):
    size = repo.add("m.onnx", model([node("Add", ["x", "w"], ["y"])], [weight("w")])).stat().st_size
    budgets = "budgets: {{file-size: {} B, parameters: {}, max-opset: {}}}"
    repo.add(".mglint.yaml", budgets.format(size, 4, 17))
    repo.run(".", status=0)
    repo.add(".mglint.yaml", budgets.format(size - 1, 3, 16))
    assert repo.messages(".") == [
        f"the model takes {size} bytes, which is 1 byte over the budget of {size - 1} bytes",
        "the model has 4 parameters, over the budget of 3",
        "the model imports opset 17, but the highest allowed is 16",
    ]


@pytest.mark.parametrize(
    ("inputs", "messages"),
    [
        ('{x: "f32[batch,4]"}', []),
        ("{x: [n, '?']}", []),
        ("{x: f16}", ["input 'x' is f32[N,4], but f16 is expected"]),
        ('{x: "f32[1,4]"}', ["input 'x' is f32[N,4], but f32[1,4] is expected"]),
        ("{image: f32}", ["the expected input 'image' is missing, and the model has 'x' instead"]),
        ("{}", ["input 'x' is not in the expected interface"]),
    ],
)
def test_expected_interface(repo, inputs, messages):
    ports = {"inputs": [tensor("x", ["N", 4])], "outputs": [tensor("y", ["N", 4])]}
    repo.add("m.onnx", model([node("Relu", ["x"], ["y"])], **ports))
    repo.add(".mglint.yaml", f"interface: {{inputs: {inputs}}}")
    assert repo.messages(".") == messages


def test_custom_operators_are_held_against_their_schemas(repo):
    text = """model onnx opset("" = 17, "com.example" = 1) {
      graph @main(%x: f32[4]) -> (%y) { %y = "com.example".Warp(%x) {ATTRIBUTE = 2} : f32[4] }
    }"""
    repo.add("good.mgir", text.replace("ATTRIBUTE", "radius"))
    repo.add("typo.mgir", text.replace("ATTRIBUTE", "radios"))
    repo.add(
        "ops/warp.yaml",
        """
        dialect: com.example
        operators:
          - {name: Warp, operands: ["x:f32"], results: ["y:f32"], attributes: {radius: int}}
        """,
    )
    repo.add(".mglint.yaml", "schemas: [ops/warp.yaml]")
    assert repo.messages(".") == [
        "com.example.Warp at opset 1 has no attribute 'radios'; did you mean 'radius'?"
    ]


def test_a_baseline_fails_only_new_findings(repo):
    repo.add("a/m.onnx", with_dead("probe_1", "tap"))
    repo.add("b/m.onnx", broken())
    assert "Accepted 3 findings" in repo.run("--write-baseline", ".", status=0).stdout
    repo.run(".", status=0)
    repo.run("m.onnx", status=0, folder="a")

    repo.add("a/m.onnx", with_dead("tap", "probe_7"))
    repo.run(".", status=0)
    repo.add("a/m.onnx", with_dead("probe_0", "probe_1", "tap"))
    assert repo.messages(".") == ["no graph output depends on 'probe_0'"]

    # Accepting one file again keeps the entries of the others.
    repo.run("--write-baseline", "a", status=0)
    repo.run(".", status=0)
    repo.add("b/copy.onnx", broken())
    assert repo.found(".") == [("b/copy.onnx", "undefined-value")]


@pytest.mark.parametrize("text", ['{"version": 2, "findings": []}', "<<<<<<< ours", "[" * 100_000])
def test_an_unusable_baseline_stops_the_run(repo, text):
    repo.add("m.onnx", with_dead())
    repo.add(".mglint-baseline.json", text)
    assert ".mglint-baseline.json: error:" in repo.run(".", status=2).stderr


@pytest.fixture
def awkward(repo):
    """Renders a finding whose file and value names are special to every format."""
    proto = with_dead('a\n::error::<b>&"%0A\x01{0}?').SerializeToString().replace(b"?", b"\xff")
    repo.add("a b,c.onnx", proto)
    repo.add("clean.onnx", with_dead())
    return lambda name: repo.run("--output-format", name, ".", status=1).stdout


def test_json(awkward):
    (finding,) = json.loads(awkward("json"))["findings"]
    name = 'a\n::error::<b>&"%0A\x01{0}\ufffd'
    assert finding["location"] == {"graph": "main", "index": 0, "operator": "Neg", "value": name}


def test_github_annotations(awkward):
    (line,) = awkward("github").splitlines()
    assert line.startswith("::warning file=a b%2Cc.onnx,title=mglint (dead-value)::no graph")
    assert "'a\\n::error::<b>&\"%250A\\x01{0}\\xFF'%0Aat graph" in line


def test_junit(awkward):
    suites = ElementTree.fromstring(awkward("junit"))
    assert (suites.get("tests"), suites.get("failures")) == ("2", "1")
    assert '<b>&"%0A\\x01' in suites.find("testsuite/testcase/failure").get("message")


def test_sarif(awkward):
    log = json.loads(awkward("sarif"))
    (run,) = log["runs"]
    (result,) = run["results"]
    assert log["version"] == "2.1.0"
    assert result["level"] == "warning"
    assert result["ruleId"] in {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert "{{0}}" in result["message"]["text"]
    place = result["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "a%20b%2Cc.onnx"
