"""SAS, SPSS and Stata files, with their labels and declared missing values."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reportgen.data.options import Variable
from reportgen.data.sample import number_label
from reportgen.data.sources.columnar import PandasFrame
from reportgen.data.sources.part import Part, Reading
from reportgen.errors import InputError, import_extra

READERS = {".sas7bdat": "sas7bdat", ".xpt": "xport", ".sav": "sav", ".zsav": "sav", ".por": "por", ".dta": "dta"}


class Statistical(Part):
    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__(path.name, reading)
        self.path = path
        info = self._read(metadataonly=True)[1]
        self.header = info.column_names
        self.declared = {name: Variable(label=label) for name, label in info.column_names_to_labels.items() if label}
        self.value_labels = {
            name: {value if isinstance(value, str) else number_label(value): label for value, label in labels.items()}
            for name, labels in info.variable_value_labels.items()
        }

    def select(self, positions: Sequence[int]) -> str:
        names = [self.header[position] for position in positions]
        return PandasFrame(self._read(usecols=names)[0][names], self.reading).select(range(len(names)))

    def _read(self, **settings: Any) -> Any:
        pyreadstat = import_extra("pyreadstat", "stats")
        suffix, options = self.path.suffix.lower(), self.reading.options
        if "encoding" in options.model_fields_set and suffix != ".por":
            settings["encoding"] = options.encoding
        # SAS keeps value labels apart, in a catalogue.
        catalogues = [self.path.with_suffix(".sas7bcat"), self.path.with_name("formats.sas7bcat")]
        catalogue = next(filter(Path.exists, catalogues), None) if suffix == ".sas7bdat" else None
        try:
            frame, info = getattr(pyreadstat, f"read_{READERS[suffix]}")(str(self.path), **settings)
            if catalogue:
                formats = pyreadstat.read_sas7bcat(str(catalogue))[1].value_labels
                used = info.variable_to_label.items()
                info.variable_value_labels = {name: formats[key] for name, key in used if key in formats}
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise InputError(f"{self.name} cannot be read: {error}. If it is whole, name its `encoding`.") from None
        return frame, info
