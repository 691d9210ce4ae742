import sysconfig
import tarfile
import tomllib
import zipfile

from tests.packaging.support import PROJECT, Environment, run

EXTENSION = f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"


def tracked(source, *folders):
    return set(run("git", "ls-files", *folders, cwd=source).stdout.splitlines())


def test_the_wheel_holds_the_package_and_nothing_else(wheel, source):
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
    about = f"chatcodec-{PROJECT['version']}.dist-info/"
    package = {name.removeprefix("python/") for name in tracked(source, "python")}
    assert {name for name in names if not name.startswith(about)} == {
        *package,
        f"chatcodec/{EXTENSION}",
    }
    assert f"{about}licenses/LICENSE" in names
    assert all(name.endswith((".py", ".pyi", ".toml", "/py.typed")) for name in package)


def test_the_sdist_holds_what_a_build_needs_and_nothing_else(sdist, source):
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    top = {"Cargo.lock", "Cargo.toml", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert names == top | tracked(source, "python", "rust/core", "rust/bindings")


def test_the_crates_have_the_package_version(source):
    workspace = tomllib.loads((source / "Cargo.toml").read_text(encoding="utf-8"))["workspace"]
    assert workspace["package"]["version"] == PROJECT["version"]


def test_the_wheel_installs_alone_and_runs(wheel, tmp_path):
    environment = Environment(tmp_path)
    environment.install("--no-index", wheel)
    assert environment.main_job("rust").stderr == ""


def test_without_its_extension_the_package_warns_and_runs(wheel, tmp_path):
    environment = Environment(tmp_path)
    environment.install("--no-index", wheel)
    [extension] = tmp_path.rglob(EXTENSION)
    extension.unlink()
    assert "extension is not built" in environment.main_job("python").stderr


def test_the_sdist_installs_and_runs(sdist, unoptimised_build, tmp_path):
    environment = Environment(tmp_path)
    environment.install(sdist, **unoptimised_build)
    assert environment.main_job("rust").stderr == ""


def test_a_git_url_installs_with_an_extra_and_runs(source, unoptimised_build, tmp_path):
    environment = Environment(tmp_path)
    environment.install(f"chatcodec[zstd] @ git+{source.as_uri()}", **unoptimised_build)
    assert environment.main_job("rust").stderr == ""
    run(
        environment.python, "-c", "import chatcodec; chatcodec.save('a.json.zst', [])", cwd=tmp_path
    )
    assert (tmp_path / "a.json.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
