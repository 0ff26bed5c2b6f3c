"""Writes zip archives, workbooks and PyTorch's files with the standard library alone."""

import struct
import zipfile


def save_zip(path, entries):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def save_workbook(path, rows, sheets=1):
    relations = '<Relationship Id="s" Type="x/sharedStrings" Target="/xl/s.xml"/><Relationship Id="a" Target="a.xml"/>'
    listed = "".join(f'<sheet name="sheet{i}" r:id="a"/>' for i in range(sheets))
    return save_zip(
        path,
        {
            "xl/workbook.xml": f"<workbook><sheets>{listed}</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": f"<Relationships>{relations}</Relationships>",
            "xl/s.xml": "<sst><si><t>slide_id</t></si><si><r><t>la</t></r><r><t>bel</t></r></si></sst>",
            "xl/a.xml": f"<worksheet><sheetData>{''.join(f'<row>{row}</row>' for row in rows)}</sheetData></worksheet>",
        },
    )


def tensor_pickle(storage, count, offset, shape, strides):
    """What torch.save writes."""

    def text(word):
        return b"X" + struct.pack("<I", len(word)) + word.encode()

    def numbers(*values):
        return b"".join(b"J" + struct.pack("<i", value) for value in values)

    reference = text("storage") + f"ctorch\n{storage}Storage\n".encode() + text("0") + text("cpu") + numbers(count)
    layout = numbers(offset) + numbers(*shape) + b"\x86" + numbers(*strides) + b"\x86"
    start, hooks = b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\nq\x00((", b"\x89ccollections\nOrderedDict\n)R"
    return start + reference + b"tQ" + layout + hooks + b"tRq\x01."


def save_pt(stem, values, storage="Float", offset=0, shape=(30, 5), strides=(5, 1)):
    described = tensor_pickle(storage, values.size, offset, shape, strides)
    save_zip(f"{stem}.pt", {"a/data.pkl": described, "a/data/0": values.tobytes()})
