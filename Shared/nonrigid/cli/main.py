"""The entry point: it picks the command and turns errors into one line and an exit status."""

from __future__ import annotations

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from ..errors import RegistrationError, RegistrationWarning
from ..parallel import workers
from ..version import VERSION
from . import apply, batch, demo, evaluate, register, represent, sequence, train, tre
from .console import BAD_INPUT, BAD_USAGE, INTERRUPTED, complain, library_messages_held

COMMANDS = (register, apply, tre, evaluate, sequence, batch, train, represent, demo)


class _Store(argparse._StoreAction):
    """A later setting overrides an earlier one, but no file is passed over."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        options: argparse.Namespace,
        value: Any,
        option: str | None = None,
    ) -> None:
        if self.metavar in ("FILE", "IMAGE", "FOLDER") and getattr(options, self.dest) not in (None, value):
            parser.error(f"{option} is given twice, and takes one {str(self.metavar).lower()}")
        super().__call__(parser, options, value, option)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message}: see `{self.prog} --help`.")
        sys.exit(BAD_USAGE)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="nonrigid", description="Nonrigid, multimodal image registration.")
    parser.add_argument("--version", action="version", version=f"nonrigid {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        command.register("action", None, _Store)
        module.add_arguments(command)
        command.add_argument(
            "--threads", type=int, metavar="N", help="The most threads to use (default: all)."
        )
        command.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels and paths may be in any script
    options = build_parser().parse_args(arguments)
    try:
        with library_messages_held(), warnings.catch_warnings(), workers(options.threads):
            warnings.simplefilter("ignore", RegistrationWarning)  # each command prints the verdict itself
            return options.run(options)
    except RegistrationError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory: crop or downsample the images, or close other programs.")
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        complain("Interrupted.")
        return INTERRUPTED
    return BAD_INPUT
