"""Weights in side files, read and written."""

import onnx
import pytest

from support import lint_models
from support import onnx_messages as messages
from support.onnx_messages import canonical

EXPECTED = canonical(messages.network())


def save(folder, location="model.onnx.data"):
    (folder / location).parent.mkdir(parents=True, exist_ok=True)
    path = folder / "model.onnx"
    onnx.save(messages.network(), path, save_as_external_data=True, location=location)
    return path


def change_reference(path, **changes):
    model = onnx.load(path, load_external_data=False)
    tensor = model.graph.initializer[0]
    entries = {entry.key: entry.value for entry in tensor.external_data} | changes
    del tensor.external_data[:]
    for key, value in entries.items():
        if value is not None:
            tensor.external_data.add(key=key, value=value)
    path.write_bytes(model.SerializeToString())


def converts(tools, path, *args):
    return canonical(onnx.load(tools.convert(path, *args))) == EXPECTED


def refusal(tools, path):
    before = set(tools.scratch.iterdir())
    done = tools.run(
        "mgconvert", path, "-o", tools.scratch / "out.onnx", "--external-data", status=1
    )
    assert set(tools.scratch.iterdir()) == before
    return done.stderr


@pytest.mark.parametrize("location", ["model.onnx.data", "model.onnx_data", "model.onnx_data_2"])
def test_side_file_opens_its_model(tools, location):
    path = save(tools.scratch / "in", location)
    assert converts(tools, path.with_name(location))
    path.unlink()
    assert "belongs to the model" in refusal(tools, path.with_name(location))


def test_only_the_location_is_required(tools):
    path = save(tools.scratch / "in", "sub/weights")
    change_reference(path, offset=None, length=None)
    assert converts(tools, path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"location": "absent"}, "'absent'"),
        ({"location": None}, "no location"),
        ({"location": "../other/model.onnx.data"}, "outside the model's folder"),
        ({"location": "link"}, "outside the model's folder"),
        ({"offset": "4"}, "too few"),
        ({"offset": str(2**64 - 1)}, "too few"),
        ({"length": "-1"}, "not a number"),
        ({"length": "8"}, "2048 bytes"),
    ],
)
def test_bad_reference(tools, changes, message):
    other = save(tools.scratch / "other").with_suffix(".onnx.data")
    path = save(tools.scratch / "in")
    path.with_name("link").symlink_to(other)
    change_reference(path, **changes)
    tools.text(path)
    assert message in refusal(tools, path)


def test_data_elsewhere_must_be_named(tools):
    other = save(tools.scratch / "other").with_suffix(".onnx.data")
    path = save(tools.scratch / "in")
    change_reference(path, location=str(other))
    assert "outside the model's folder" in refusal(tools, path)
    assert converts(tools, path, "--data", other)


def test_named_files_of_one_name_are_not_mixed_up(tools):
    weights = [lint_models.weight(name, [256], seed) for seed, name in enumerate("ab")]
    nodes = [lint_models.node("Add", ["a", "b"], ["y"])]
    proto = lint_models.model(nodes, weights, outputs=[lint_models.tensor("y", [256])])
    expected = canonical(proto)
    files = [tools.scratch / "away" / name / "w.bin" for name in "ab"]
    for stored, file in zip(proto.graph.initializer, files, strict=True):
        file.parent.mkdir(parents=True)
        file.write_bytes(stored.raw_data)
        onnx.external_data_helper.set_external_data(stored, f"{stored.name}/w.bin")
        stored.ClearField("raw_data")
    path = tools.scratch / "model.onnx"
    path.write_bytes(proto.SerializeToString())
    options = [f"--data={file}" for file in files]
    assert canonical(onnx.load(tools.convert(path, *options))) == expected
    assert "already stands for 'a/w.bin'" in tools.run("mglint", path, options[0], status=1).stdout


def test_lfs_pointer_in_place_of_data(tools):
    path = save(tools.scratch / "in")
    path.with_suffix(".onnx.data").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refusal(tools, path)


def test_download_cache(tools):
    blobs = save(tools.scratch / "blobs").parent
    snapshot = tools.scratch / "snapshot"
    snapshot.mkdir()
    for index, name in enumerate(["model.onnx", "model.onnx.data"]):
        (snapshot / name).symlink_to((blobs / name).rename(blobs / str(index)))
    assert converts(tools, snapshot / "model.onnx")


def test_written_on_request(tools):
    path = tools.scratch / "model.onnx"
    onnx.save(messages.network(), path)
    assert converts(tools, path, "--external-data")
    assert (tools.scratch / "converted.onnx.data").stat().st_size == 32 * 16 * 4
    assert (tools.scratch / "converted.onnx").stat().st_size < 1024


def test_the_inputs_data_is_never_replaced(tools):
    path = save(tools.scratch, "converted.onnx.data")
    data = tools.scratch / "converted.onnx.data"
    before = data.stat().st_ino
    assert converts(tools, path, "--external-data")
    tools.run("mgconvert", path, "-o", data, status=(1, 2))
    assert data.stat().st_ino == before


def test_training_info_with_external_data_is_refused(tools):
    path = save(tools.scratch)
    model = onnx.load(path, load_external_data=False)
    model.training_info.add().algorithm.initializer.append(model.graph.initializer[0])
    path.write_bytes(model.SerializeToString())
    assert "training_info has external data" in refusal(tools, path)
