"""Finding a Python model in a source file, a module or a saved file. These run in the model's process."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path
from types import ModuleType

from aaa.errors import InputError, excerpt, require, some
from aaa.files.text import check_file
from aaa.models.backend import Backend
from aaa.models.objects import adapt
from aaa.models.options import ModelOptions

MAX_MODEL_BYTES = 64 << 30


def model_file(target: str) -> Path:
    # A shell does not expand the tilde after a prefix such as sklearn:.
    path = Path(target).expanduser()
    check_file(path, MAX_MODEL_BYTES)
    return path


def load_python(name: str, target: str, options: ModelOptions) -> Backend:
    return adapt(name, find_python(name, target), options)


def load_sklearn(name: str, target: str, options: ModelOptions) -> Backend:
    return adapt(name, find_sklearn(name, target), options)


def find_python(name: str, target: str) -> object:
    origin, _, attribute = target.rpartition(":")
    sys.path.insert(0, str(Path.cwd()))
    module = _run_file(model_file(origin)) if origin.endswith(".py") else import_module(origin)
    try:
        return attrgetter(attribute)(module)
    except AttributeError:
        public = some(key for key in vars(module) if not key.startswith("_")) or "nothing"
        raise InputError(
            f"{name}: there is no {excerpt(attribute)} in it, only {public}. Name the model after the colon."
        ) from None


def find_sklearn(name: str, target: str) -> object:
    path = model_file(target)
    # The name decides, not the content, so a pickle passed off as a .skops file is never run.
    if path.suffix.lower() != ".skops":
        sys.path.append(str(Path.cwd()))  # a pickle may refer to the user's own modules
        return import_module("joblib").load(path)
    skops = require("skops.io", "skops")
    if untrusted := skops.get_untrusted_types(file=path):
        raise InputError(
            f"{name}: holds types that skops does not trust: {some(map(excerpt, untrusted))}. If you do, "
            "load it in a Python file with skops.io.load(FILE, trusted=[...]), and give FILE.py:NAME."
        )
    return skops.load(path)


def _run_file(path: Path) -> ModuleType:
    sys.path.insert(0, str(path.resolve().parent))
    spec = spec_from_file_location(f"aaa_{path.stem}" if path.stem in sys.modules else path.stem, path)
    assert spec and spec.loader  # always so for a .py file
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
