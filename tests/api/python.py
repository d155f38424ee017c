"""The Python package has what python.txt records, and no more. A parameter with a default may be
added to a line there; nothing is changed or removed."""

import inspect
import unittest
from pathlib import Path

import gears


def signature_of(function):
    """With no types, which are spelt differently in each Python."""
    signature = inspect.signature(function)
    plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(plain))


def lines_for(name, subject):
    if not inspect.isclass(subject):
        return [name + signature_of(subject) if callable(subject) else name]
    is_made_by_users = name in ("Error", "Kernel", "Runtime")
    lines = [name + signature_of(subject) if is_made_by_users else name]
    for member, value in inspect.getmembers(subject):
        is_public = not member.startswith("_") or member in ("__enter__", "__getitem__", "__len__")
        if is_public and not hasattr(Exception, member):
            lines += lines_for(f"{name}.{member}", value)
    return lines


class Package(unittest.TestCase):
    def test_nothing_is_gone_and_all_is_recorded(self):
        found = [line for name in gears.__all__ for line in lines_for(name, getattr(gears, name))]
        self.assertEqual(found, Path(__file__).with_suffix(".txt").read_text().splitlines())


if __name__ == "__main__":
    unittest.main()
