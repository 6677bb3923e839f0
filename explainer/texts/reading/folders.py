"""What a folder or an archive may hold: a saved Dataset, a table, or one text file per text."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.texts.reading import decoding
from explainer.texts.reading.archives import File
from explainer.texts.reading.grid import Grid, ReadOptions, Unsettled
from explainer.texts.reading.splits import are_splits, chosen_splits

_TEXT_ENDINGS = ("", ".txt", ".text", ".md", ".eml")
_TABLE_ENDINGS = ".csv .tsv .json .jsonl .ndjson .xlsx .xls .ods .parquet .arrow .feather .gz".split()


def from_saved_dataset(files: Sequence[File], name: str, options: ReadOptions) -> Grid | None:
    """A grid of what Hugging Face's `save_to_disk` writes: shards that a `state.json` lists, in a folder a split."""
    by_path = {file.path: file for file in files}
    shards: dict[str, list[File]] = {}
    for state in files:
        if state.path.name == "state.json" and state.path.with_name("dataset_info.json") in by_path:
            try:
                paths = [state.path.parent / shard["filename"] for shard in json.loads(state.read())["_data_files"]]
                shards["/".join(state.path.parent.parts)] = [by_path[path] for path in paths]
            except (ValueError, KeyError, TypeError) as error:
                raise ExplainerError(f"The Dataset in {name} is not whole. Save or copy it again.") from error
    if not shards:
        return None
    from explainer.texts.reading.arrow import from_arrow

    splits = [""] if "" in shards else chosen_splits(shards, options.sheet)
    limits.check_size(name, sum(file.size for split in splits for file in shards[split]))
    contents = ((file.read(), {"split": split} if split else {}) for split in splits for file in shards[split])
    return replace(from_arrow(contents, name, "a saved Dataset"), aside={"split"} if any(splits) else ())


def table_among(files: Sequence[File], name: str, options: ReadOptions) -> File | None:
    """The one table, or the one that the user named. None if there are text files beside a README or a licence."""
    if any(_is_text(file) and not file.path.name.lower().startswith(("readme", "licen")) for file in files):
        return None
    tables = [file for file in files if file.path.suffix.lower() in _TABLE_ENDINGS]
    chosen = [file for file in tables if file.is_called(options.sheet)] or tables
    if len(chosen) > 1:
        cause = f"{name} holds the tables {listed(file.path for file in chosen)}."
        raise Unsettled(cause, Cure("sheet", "Choose one with --sheet."))
    return chosen[0] if chosen else None


def from_text_files(files: Sequence[File], name: str, options: ReadOptions) -> Grid:
    """A grid of text files: in a folder per class, also within a folder per split, or else without labels."""
    if links := [file.path for file in files if file.is_dead_link]:
        raise ExplainerError(f"In {name}, the link {listed(links, 4)} leads to no file. Put the files in its place.")
    tops = sorted({file.path.parts[0] for file in files if len(file.path.parts) > 1 and _is_text(file)})
    if in_splits := are_splits("", tops):
        outside = [file for file in files if file.path.parts[0] not in tops]
        files = [file for top in chosen_splits(tops, options.sheet) for file in files if file.path.parts[0] == top]
        files += outside
    depth = 1 + in_splits  # of a file that lies in no class's folder
    in_classes = any(len(file.path.parts) > depth for file in files)
    kept, skipped = [], Counter[str]()
    for file in files:
        if len(file.path.parts) < depth + in_classes:
            skipped["file outside the class folders"] += 1
        elif not _is_text(file):
            skipped["not a text file"] += 1
        else:
            kept.append(file)
    if not kept:
        cure = "Give a file, or a folder of .txt files a class."
        raise ExplainerError(f"{name} holds no table and no text files. {cure}")
    if nested := sorted({file.path.parent.parent for file in kept if len(file.path.parts) > depth + 1}):
        raise ExplainerError(f"The class folders lie deeper in {name}. Give one of its folders: {listed(nested, 4)}.")
    limits.check_size(name, sum(file.size for file in kept))
    contents, records = [file.read() for file in kept], []
    encoding = decoding.encoding_of(b"\n\n\n\n".join(contents), options.encoding)  # four bytes keep UTF-32 in step
    for row, (file, content) in enumerate(zip(kept, contents, strict=True), 1):
        try:
            text = decoding.as_utf8(content, encoding).decode("utf-8-sig").rstrip("\r\n")
        except UnicodeError:
            raise decoding.undecodable(f"The file {file.path} in {name}", encoding) from None
        cells = [text, file.path.parent.name if in_classes else "", str(file.path)]
        records.append((row, [*cells, file.path.parts[0]] if in_splits else cells))
    aside = ["file", "split"] if in_splits else ["file"]
    form = f"a folder of text files, {encoding}"
    return Grid(form, records, ["text", "label", *aside], skipped=skipped, encoding=encoding, aside=aside)


def _is_text(file: File) -> bool:
    return not file.is_dead_link and (file.path.suffix.lower() in _TEXT_ENDINGS or file.path.suffix[1:].isdigit())
