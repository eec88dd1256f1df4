"""Find a method by name: built in, installed under the `evertag.methods` entry point, or given as `module:Class`."""

import importlib
import runpy
from importlib.metadata import entry_points
from pathlib import Path

from evertag.errors import EvertagError
from evertag.methods.base import Method
from evertag.methods.finetune import Finetune
from evertag.methods.pof import Pof, PofNoOfkd, PofNoReplay
from evertag.methods.rivals.cfner import Cfner
from evertag.methods.rivals.cpfd import Cpfd
from evertag.methods.rivals.dld import Dld
from evertag.methods.rivals.extendner import ExtendNer
from evertag.methods.rivals.is3 import Is3
from evertag.methods.rivals.learn_and_review import LearnAndReview
from evertag.methods.rivals.lucir import Lucir
from evertag.methods.rivals.podnet import PodNet
from evertag.methods.rivals.rdp import Rdp
from evertag.methods.rivals.self_training import SelfTraining
from evertag.methods.span_rescoring import SpanRescoring

_BASELINES = (Finetune, SelfTraining, ExtendNer, Lucir, PodNet, Cfner, Dld, Rdp, Is3, Cpfd, LearnAndReview)
_ALL = (SpanRescoring, *_BASELINES, Pof, PofNoReplay, PofNoOfkd)
BUILT_IN: dict[str, type[Method]] = {kind.name: kind for kind in _ALL}


def find_method(name: str) -> type[Method]:
    return BUILT_IN.get(name) or _outside(name)


def _outside(name: str) -> type[Method]:
    installed = entry_points(group="evertag.methods")
    source, _, attribute = name.rpartition(":")
    try:
        if name in installed.names:
            found = installed[name].load()
        elif source.endswith(".py"):
            found = runpy.run_path(str(Path(source)))[attribute]
        elif source:
            found = getattr(importlib.import_module(source), attribute)
        else:
            choices = ", ".join(["default", "packs", *BUILT_IN, *sorted(installed.names)])
            raise EvertagError(f"There is no method called {name!r}. Choose one of {choices}, or give FILE.py:Class.")
    except (ImportError, AttributeError, KeyError, OSError) as error:
        raise EvertagError(f"The method {name} cannot be loaded ({error!r}). Check the file and the class.") from error
    if not (isinstance(found, type) and issubclass(found, Method) and hasattr(found, "name")):
        raise EvertagError(f"{name} is not a method. Subclass evertag.methods.Method and give the class a name.")
    return found
