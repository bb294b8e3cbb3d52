"""SAS, SPSS and Stata files, with their labels and declared missing values."""

import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.data.options import Variable
from reportgen.data.sample import Array, number_label
from reportgen.data.sources.frames import PandasFrame
from reportgen.data.sources.part import Part, Reading
from reportgen.errors import InputError, import_extra

READERS = {".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta"}
_PROGRAMS = {"sas7bdat": "SAS", "xport": "SAS", "sav": "SPSS", "por": "SPSS", "dta": "Stata"}
_ICONV_NAMES = {"utf-8-sig": "utf-8", "mac-roman": "macintosh", "shift_jis": "sjis"}  # where they are not Python's
_CARD = 80  # a transport file is made of records this long


class Statistical(Part):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.path, self.format = path, READERS[path.suffix.lower()]
        self.info = info = self._read(metadataonly=True)[1]
        if self._is_cut_short():
            raise InputError(f"{self.name} is cut short: its end is missing. Copy or export it again.")
        self.header = info.column_names
        self.declared = {name: Variable(label=label) for name, label in info.column_names_to_labels.items() if label}
        self.value_labels = {
            name: {value if isinstance(value, str) else number_label(value): label for value, label in labels.items()}
            for name, labels in info.variable_value_labels.items()
        }

    def may_hold_text(self, position: int) -> bool:
        return self.info.readstat_variable_types[self.header[position]] == "string"

    def select(self, positions: Sequence[int]) -> str:
        names = [self.header[position] for position in positions]
        frame = self._read(usecols=names, disable_datetime_conversion=True)[0][names]
        for name in names:
            frame[name] = self._as_entered(name, frame[name])
        return PandasFrame(frame, self.reading).select(range(len(names)))

    def _as_entered(self, name: str, column: Any) -> Any:
        """pyreadstat widens every number to 64 bits, which would turn a 32-bit 99.9 into 99.90000152."""
        from reportgen.data.sources.stored_dates import as_displayed

        program, kind = _PROGRAMS[self.format], self.info.readstat_variable_types[name]
        if kind == "string":
            return column
        column = column.astype("float32" if kind == "float" else "float64")
        if program == "SAS" and (size := self.info.variable_storage_width[name]) < 8:
            column[:] = _before_truncation(column.to_numpy(), bits=8 * size - 12)
        return as_displayed(column, self.info.original_variable_types[name] or "", program)

    def _read(self, **settings: Any) -> Any:
        from reportgen.data.sources.stored_dates import format_name

        pyreadstat = import_extra("pyreadstat", "stats")
        options = self.reading.options
        if "encoding" in options.model_fields_set and self.format != "por":
            settings["encoding"] = _ICONV_NAMES.get(options.encoding, options.encoding.replace("_", "-"))
        # SAS keeps value labels apart, in a catalogue.
        catalogues = [self.path.with_suffix(".sas7bcat"), self.path.with_name("formats.sas7bcat")]
        catalogue = next(filter(Path.exists, catalogues), None) if _PROGRAMS[self.format] == "SAS" else None
        try:
            frame, info = getattr(pyreadstat, f"read_{self.format}")(str(self.path), **settings)
            if catalogue:
                stored = pyreadstat.read_sas7bcat(str(catalogue))[1].value_labels
                formats = {key.upper(): labels for key, labels in stored.items()}
                used = {name: format_name(key) for name, key in info.variable_to_label.items()}
                info.variable_value_labels = {name: formats[key] for name, key in used.items() if key in formats}
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise InputError(f"{self.name} cannot be read: {error}. If it is whole, name its `encoding`.") from None
        return frame, info

    def _is_cut_short(self) -> bool:
        """pyreadstat notices this itself, except in a transport file, and in the labels that end a Stata file."""
        with self.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if self.format == "xport":
                return not _has_every_row(content, sum(self.info.variable_storage_width.values()))
            return content[:11] == b"<stata_dta>" and b"</stata_dta>" not in content[-_CARD:]


def _has_every_row(transport: mmap.mmap, row_size: int) -> bool:
    """Rows run on to the end of the file, where spaces fill the last record. Only version 8 also counts them."""
    size, start = len(transport), transport.find(b"HEADER RECORD*******OBS") + _CARD
    rows, rest = divmod(size - start, row_size or 1)
    stated = transport[start - 32 : start - 17].strip()
    ends_cleanly = size % _CARD == 0 and rest < _CARD and not transport[size - rest :].strip(b" \0")
    return ends_cleanly and not (stated.isdigit() and rows < int(stated))


def _before_truncation(numbers: Array, bits: int) -> Array:
    """SAS stores a short number by dropping its last bits. This gives the shortest decimal that it could have been."""
    sizes, restored = np.abs(numbers), numbers.copy()
    for decimals in range(12, -1, -1):
        rounded = np.round(sizes, decimals)
        fits = (rounded >= sizes) & (rounded - sizes <= sizes * 2.0**-bits)
        restored[fits] = np.copysign(rounded, numbers)[fits]
    return restored
