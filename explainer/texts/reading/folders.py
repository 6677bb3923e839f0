"""What a folder or an archive may hold: a saved Dataset, a table, or one text file per text."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from explainer.core import limits
from explainer.core.errors import Cure, ExplainerError, listed
from explainer.core.notes import Note
from explainer.texts.reading.archives import File
from explainer.texts.reading.arrow import from_arrow
from explainer.texts.reading.decoding import decode
from explainer.texts.reading.grid import Grid, ReadOptions, Unsettled, key, rows_note

_SPLITS = ("train", "validation", "valid", "val", "dev", "test")
_TEXT_ENDINGS = ("", ".txt", ".text", ".md", ".eml")
_TABLE_ENDINGS = ".csv .tsv .json .jsonl .ndjson .xlsx .xls .ods .parquet .arrow .feather .gz".split()


def from_saved_dataset(files: Sequence[File], name: str, options: ReadOptions) -> Grid | None:
    """What Hugging Face's `save_to_disk` writes: a `state.json` that lists the shards, or one such folder a split."""
    by_path = {file.path: file for file in files}
    shards: dict[str, list[File]] = {}
    for state in files:
        if state.path.name == "state.json" and state.path.with_name("dataset_info.json") in by_path:
            try:
                own = [state.path.parent / one["filename"] for one in json.loads(state.read())["_data_files"]]
                shards["/".join(state.path.parent.parts)] = [by_path[path] for path in own]
            except (ValueError, KeyError, TypeError) as error:
                raise ExplainerError(f"The Dataset in {name} is not whole. Save or copy it again.") from error
    if not shards:
        return None
    splits, warnings = _chosen_splits(list(shards), name, options) if "" not in shards else ([""], [])
    limits.check_size(name, sum(file.size for split in splits for file in shards[split]))
    contents = ((file.read(), {"split": split} if split else {}) for split in splits for file in shards[split])
    return replace(from_arrow(contents, name), form="a saved Dataset", warnings=warnings)


def table_among(files: Sequence[File], name: str, options: ReadOptions) -> File | None:
    """None where there are text files other than a README or a licence."""
    if any(_is_text(file) and not file.path.name.lower().startswith(("readme", "licen")) for file in files):
        return None
    tables = [file for file in files if file.path.suffix.lower() in _TABLE_ENDINGS]
    chosen = [file for file in tables if file.is_called(options.sheet)] or tables
    if len(chosen) > 1:
        raise Unsettled(
            f"{name} holds the tables {listed(file.path for file in chosen)}.",
            Cure("sheet", "Choose one with --sheet."),
        )
    return chosen[0] if chosen else None


def from_text_files(files: Sequence[File], name: str, options: ReadOptions) -> Grid:
    """One folder per class, also within a folder per split; or, without folders, texts that have no labels."""
    tops = sorted({file.path.parts[0] for file in files if len(file.path.parts) > 1 and _is_text(file)})
    in_splits = "train" in map(key, tops) and all(key(top) in _SPLITS for top in tops)
    splits, warnings = _chosen_splits(tops, name, options) if in_splits else ([], [])
    if in_splits:
        files = [file for split in splits for file in files if file.path.parts[0] == split] + [
            file for file in files if file.path.parts[0] not in tops
        ]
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
        raise ExplainerError(
            f"{name} holds no table and no text files. Give a file, or a folder of .txt files a class."
        )
    if nested := sorted({file.path.parent.parent for file in kept if len(file.path.parts) > depth + 1}):
        raise ExplainerError(f"The class folders lie deeper in {name}. Give one of its folders: {listed(nested, 4)}.")
    limits.check_size(name, sum(file.size for file in kept))
    records, doubtful = [], dict[tuple[str, str], list[int]]()
    for row, file in enumerate(kept, 1):
        decoded = decode(file.read(), file.path.name, options.encoding)
        records.append((row, [decoded.text.rstrip("\r\n"), file.path.parent.name * in_classes, str(file.path)]))
        for note in decoded.warnings(records[-1:]):
            doubtful.setdefault((note.kind, decoded.encoding), []).append(row)
    warnings += [rows_note(kind, rows, encoding=encoding) for (kind, encoding), rows in doubtful.items()]
    names = ["text", "label", "file"]
    return Grid("a folder of text files", records, names, skipped=skipped, warnings=warnings, aside={"file"})


def _is_text(file: File) -> bool:
    return file.path.suffix.lower() in _TEXT_ENDINGS or file.path.suffix[1:].isdigit()


def _chosen_splits(splits: Sequence[str], name: str, options: ReadOptions) -> tuple[list[str], list[Note]]:
    """The one that the user named; or else all, in their usual order, with a warning."""
    chosen = [split for split in splits if options.sheet is None or key(split) == key(options.sheet)]
    if not chosen:
        raise Unsettled(
            f"{name} has no split {options.sheet!r}, only {listed(splits)}.", Cure("sheet", "Choose one with --sheet.")
        )
    chosen.sort(key=lambda split: (*_SPLITS, key(split)).index(key(split)))
    return chosen, [Note("splits_joined", {"splits": chosen})] * (len(chosen) > 1)
