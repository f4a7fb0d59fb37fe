"""The folders that build tools and package managers write to, outside the workspace.

They are read from the user's variables and from settings in the user's home. A project's own
settings never count, since an agent could write those to open any folder.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct, field

from tui_agent.domain.access import Scope

_GRADLE_FOLDERS = (
    ".tmp android build-scan-data caches daemon develocity jdks kotlin-profile native nodejs "
    "notifications undefined-build workers wrapper yarn"
)
_GRADLE_SETTINGS = ("gradle.properties", "init.d", "init.gradle", "init.gradle.kts")
_CARGO_SETTINGS = "bin config config.toml credentials credentials.toml env env.fish env.nu"


class ToolFolders(Struct, frozen=True):
    """The folders that one build tool writes to.

    The tool cannot create them in a read-only home, so we do if it is `in_use`. `read_only` holds
    the settings and installed programs that lie among them.
    """

    in_use: bool
    writable: list[Path]
    read_only: list[Path] = field(default_factory=list)


def tool_folders(scope: Scope) -> list[ToolFolders]:
    return [
        ToolFolders(True, [_cache_home(), Path.home() / ".cache"]),
        _gradle(scope),
        _maven(scope),
        _go(),
        _cargo(scope),
        _rustup(),
        *_javascript(scope),
        *_python(scope),
        *_others(),
    ]


def gradle_home() -> Path:
    return _variable("GRADLE_USER_HOME") or Path.home() / ".gradle"


def gradle_settings() -> list[Path]:
    return [gradle_home() / name for name in _GRADLE_SETTINGS]


def uses_gradle() -> bool:
    """This is asked for each command, so a project's own `gradlew` is not looked for again.

    A sandbox's folders are made before its first command, and Gradle's home is one of them.
    """
    installed = first_found("gradle", os.environ.get("PATH", os.defpath))
    return bool(installed) or gradle_home().is_dir()


@lru_cache(maxsize=32)
def first_found(program: str, search_path: str) -> str | None:
    """Where the program was when it was first looked for, as a shell remembers it."""
    return shutil.which(program, path=search_path)


def cargo_home() -> Path:
    return _variable("CARGO_HOME") or Path.home() / ".cargo"


def cargo_output(key: str) -> list[Path]:
    """Where the user sends the `target-dir` or `build-dir` of every project."""
    files = (cargo_home() / name for name in ("config", "config.toml"))
    written = [path for file in files for path in _setting(file, key)]
    fixed = (Path(str(path).partition("{")[0]) for path in written)  # It may be a template.
    return [*_variables(f"CARGO_BUILD_{key.upper().replace('-', '_')}"), *fixed]


def pnpm_store() -> Path:
    usual = Path.home() / "Library" if sys.platform == "darwin" else _data_home()
    chosen = [
        *_variables("npm_config_store_dir", "NPM_CONFIG_STORE_DIR", "pnpm_config_store_dir"),
        *_setting(Path.home() / ".npmrc", "store-dir"),
        *_setting(_config_home() / "pnpm/rc", "store-dir"),
        *_setting(_config_home() / "pnpm/config.yaml", "storeDir"),
    ]
    return chosen[0] if chosen else (_variable("PNPM_HOME") or usual / "pnpm") / "store"


def _gradle(scope: Scope) -> ToolFolders:
    folders = [gradle_home() / name for name in _GRADLE_FOLDERS.split()]
    return ToolFolders(uses_gradle() or _has(scope, "gradlew"), folders, gradle_settings())


def maven_repository() -> Path:
    usual = Path.home() / ".m2"
    settings = re.sub(r"(?s)<!--.*?-->", "", _text(usual / "settings.xml"))
    options = " ".join(os.environ.get(name, "") for name in ("MAVEN_OPTS", "MAVEN_ARGS"))
    chosen = re.findall(r"<localRepository>\s*([^<]*?)\s*</", settings)
    chosen += re.findall(r"-Dmaven\.repo\.local=(\S+)", options)
    spelled = (each.replace("${user.home}", "${HOME}").replace("${env.", "${") for each in chosen)
    return [usual / "repository", *_paths(*spelled)][-1]


def _maven(scope: Scope) -> ToolFolders:
    usual = Path.home() / ".m2"
    homes = [usual, *_variables("MAVEN_USER_HOME")]
    return ToolFolders(
        _has(scope, "mvnw") or _is_installed("mvn") or any(home.is_dir() for home in homes),
        [usual / "repository", *(home / "wrapper" for home in homes), maven_repository()],
        [home / name for home in homes for name in ("settings.xml", "toolchains.xml")],
    )


def _go() -> ToolFolders:
    saved = _variable("GOENV") or _platform_config() / "go/env"  # What `go env -w` writes.
    lines = (line.partition("=") for line in _text(saved).splitlines())
    values = {name: value for name, _, value in lines}
    values |= {name: value for name, value in os.environ.items() if value}
    roots = _paths(*values.get("GOPATH", "~/go").split(os.pathsep))
    named = _paths(*(values.get(name, "") for name in ("GOMODCACHE", "GOCACHE", "GOTMPDIR")))
    return ToolFolders(
        _is_installed("go") or any(root.is_dir() for root in roots),
        [*(root / "pkg" for root in roots), *named],
        [saved],
    )


def _cargo(scope: Scope) -> ToolFolders:
    """Cargo's folders.

    Cargo keeps lock files and a database at the top of its home, so all of that is opened.
    """
    output = [*_variables("CARGO_TARGET_DIR"), *cargo_output("target-dir")]
    output += cargo_output("build-dir")
    return ToolFolders(
        _is_installed("cargo"),
        [cargo_home(), *([] if scope.isolated else output)],
        [cargo_home() / name for name in _CARGO_SETTINGS.split()],
    )


def _rustup() -> ToolFolders:
    """Rustup's folders. It may add a toolchain, but not change one that is installed."""
    home = _variable("RUSTUP_HOME") or Path.home() / ".rustup"
    folders = [home / name for name in ("downloads", "tmp", "toolchains", "update-hashes")]
    return ToolFolders(home.is_dir(), folders, [home / "settings.toml", *home.glob("toolchains/*")])


def _javascript(scope: Scope) -> Iterator[ToolFolders]:
    home = Path.home()
    npm = [*_variables("npm_config_cache", "NPM_CONFIG_CACHE"), *_setting(home / ".npmrc", "cache")]
    yield ToolFolders(_is_installed("npm"), [home / ".npm", *npm])
    yield ToolFolders(_is_installed("pnpm") or _has(scope, "pnpm-lock.yaml"), [pnpm_store()])
    yarn = _setting(home / ".yarnrc.yml", "globalFolder|cacheFolder")
    yarn += _setting(home / ".yarnrc", "cache-folder")
    yarn += _variables("YARN_CACHE_FOLDER", "YARN_GLOBAL_FOLDER")
    yield ToolFolders(
        _is_installed("yarn") or _has(scope, "yarn.lock"), [home / ".yarn/berry", *yarn]
    )
    yield ToolFolders(True, _variables("COREPACK_HOME", "DENO_DIR", "BUN_INSTALL_CACHE_DIR"))
    bun = _variable("BUN_INSTALL") or home / ".bun"
    yield ToolFolders(_is_installed("bun"), [bun / "install/cache"])


def _python(scope: Scope) -> Iterator[ToolFolders]:
    poetry = _variables("POETRY_CACHE_DIR")
    poetry += _setting(_platform_config() / "pypoetry/config.toml", "cache-dir")
    caches = _variables("PIP_CACHE_DIR", "UV_CACHE_DIR", "PDM_CACHE_DIR", "PYTHONPYCACHEPREFIX")
    for file in ("pip/pip.conf", "uv/uv.toml"):
        caches += _setting(_config_home() / file, "cache-dir")
    # Poetry keeps the user's environments in its cache, and a child must not install into those.
    tops = [*poetry, _cache_home() / "pypoetry", Path.home() / "Library/Caches/pypoetry"]
    environments = [path for top in tops for path in top.glob("virtualenvs/*/")]
    yield ToolFolders(True, [*caches, *poetry], environments if scope.isolated else [])
    pythons = _variable("UV_PYTHON_INSTALL_DIR") or _data_home() / "uv/python"
    yield ToolFolders(_is_installed("uv"), [pythons], list(pythons.glob("[!.]*/")))


def _others() -> Iterator[ToolFolders]:
    home = Path.home()
    ccache = [*_variables("CCACHE_DIR", "CCACHE_TEMPDIR", "SCCACHE_DIR")]
    ccache += _setting(_config_home() / "ccache/ccache.conf", "cache_dir")
    tops = [*ccache, home / ".ccache"]
    yield ToolFolders(True, ccache, [top / "ccache.conf" for top in tops])
    yield ToolFolders(True, _variables("NUGET_PACKAGES", "COURSIER_CACHE", "ZIG_GLOBAL_CACHE_DIR"))
    yield ToolFolders(_is_installed("dotnet"), [home / ".nuget/packages"])
    yield ToolFolders(_is_installed("sbt"), [home / ".ivy2", home / ".sbt/boot"])
    yield ToolFolders(False, [home / ".ccache", home / ".composer/cache", home / "Library/Caches"])


def _is_installed(program: str) -> bool:
    return shutil.which(program) is not None


def _has(scope: Scope, name: str) -> bool:
    """Whether a file is at the workspace's top, one folder down, or in the agent's folder."""
    places = (scope.workspace / name, scope.cwd / name)
    return any(map(os.path.exists, places)) or any(scope.workspace.glob(f"*/{name}"))


def _cache_home() -> Path:
    return _variable("XDG_CACHE_HOME") or Path.home() / ".cache"


def _config_home() -> Path:
    return _variable("XDG_CONFIG_HOME") or Path.home() / ".config"


def _data_home() -> Path:
    return _variable("XDG_DATA_HOME") or Path.home() / ".local/share"


def _platform_config() -> Path:
    macos = sys.platform == "darwin"
    return Path.home() / "Library/Application Support" if macos else _config_home()


def _variable(name: str) -> Path | None:
    return next(iter(_variables(name)), None)


def _variables(*names: str) -> list[Path]:
    return _paths(*(os.environ.get(name, "") for name in names))


def _setting(file: Path, key: str) -> list[Path]:
    """The path on a `key = value`, `key: value` or `key value` line of a settings file."""
    value = r"""(?:"([^"\n]*)"|'([^'\n]*)'|([^\n]*?)(?:[ \t][#;].*|[ \t]*)$)"""
    found = re.findall(rf"(?m)^[ \t]*(?:build\.)?(?:{key})[ \t=:]+{value}", _text(file))
    return _paths(*map("".join, found))


def _paths(*written: str) -> list[Path]:
    """Expand the paths of a setting, leaving out relative ones and any that contains the home."""
    expanded = (os.path.expandvars(re.sub("^~(?=/|$)", "$HOME", each)) for each in written)
    paths = (Path(os.path.normpath(each)) for each in expanded if re.fullmatch("/[^\0]*", each))
    return [path for path in paths if not Path.home().is_relative_to(path)]


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return file.read_text(encoding="utf-8-sig", errors="replace")
    return ""
