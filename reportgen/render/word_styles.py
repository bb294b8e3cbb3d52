"""The look of a Word report: pandoc's stock reference document, with our styles in place of some of its own."""

import io
import re
import zipfile
from importlib.resources import files


def with_report_styles(stock: bytes, accent: str) -> bytes:
    ours = files("reportgen.templates").joinpath("word_styles.xml").read_text(encoding="utf-8")
    colour = re.sub(r"^#(.)(.)(.)$", r"\1\1\2\2\3\3", accent).lstrip("#") or "0B5394"
    ours = re.sub("<!--.*?-->", "", ours, flags=re.DOTALL).replace("ACCENT", colour)
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(stock)) as source, zipfile.ZipFile(result, "w") as target:
        for item in source.infolist():
            content = source.read(item)
            if item.filename == "word/styles.xml":
                replaced = "|".join(re.findall(r'w:styleId="(\w+)"', ours))
                kept = re.sub(
                    rf'<w:style [^>]*w:styleId="({replaced})".*?</w:style>', "", content.decode(), flags=re.DOTALL
                )
                content = kept.replace("</w:styles>", f"{ours}</w:styles>").encode()
            target.writestr(item, content)
    return result.getvalue()
