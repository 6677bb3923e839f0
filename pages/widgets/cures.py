"""Errors and warnings as a page words them: with its controls in place of the command line's flags."""

from explainer.core.errors import ExplainerError
from explainer.core.notes import Advised, Note
from explainer.display.notes import worded

_MISREAD = "under “If it was misread” on the Runs page"
# By `Cure.control`.
_CURES = {
    "text_column": "Choose it under “Text column”.",
    "label_column": "Choose it under “Label column”, or do without labels there.",
    "label_map": "Choose under “Which class does each label mean?”, or empty “Label column” to do without labels.",
    "pair_column": "Choose another “Second text of a pair”, or none.",
    "pair": "Type both texts.",
    "prompt": "To ask a language model, choose “A prompt” under “How it decides”, and fill in both fields.",
    "no_prompt": "Name a language model, or choose otherwise under “How it decides”.",
    "zero_shot": "Name an NLI model such as facebook/bart-large-mnli, or choose otherwise under “How it decides”.",
    "function": "Use the command line for whatever needs the model. All that is stored can be browsed here.",
    "id_column": "Choose another “Id column”, or none.",
    "slice_column": "Choose others under “Slice by”, or none.",
    "separator": f"Choose the “Separator” {_MISREAD}.",
    "encoding": f"Type the “Encoding”, such as utf-8 or cp1252, {_MISREAD}.",
    "header": f"Say what the “First row” is {_MISREAD}.",
    "sheet": f"Type the name of the “Sheet” {_MISREAD}.",
    "cutoff": "Change the cutoffs under “Your model”. For a score, tick “Its one output is a score”, and give one.",
    "max_tokens": "Lower “Tokens at most”, or leave it empty.",
    "multi_label": "Tick “A text can have several labels” if that is so.",
    "name": "Type another name, or delete that run on the Runs page, under “All runs”.",
    "run": "Choose a run in the sidebar, or make one on the Runs page.",
    "out": "Type the path of another folder.",
    "data_out": "Under “Or train it elsewhere”, type the path of a new file, and write the data.",
    "yes": "Tick “Repair it all the same”.",
    "concept_name": "Type another “Name”, or first choose that concept above and delete it.",
    "concept": "Choose a concept from the list.",
    "findings": "Seek them on the Findings page.",
    "finding": "Choose a finding from the list.",
    "words": "Change the words, the pattern or the file.",
    "baseline": "Under “A run with only another seed”, choose one of the earlier model, or none.",
    "device": "For a new run, choose another “Device”.",
}
# Likewise for warnings, which are read after the run was made.
_ADVICE = {
    "text_column": "To join them, choose both under “Text column” on the Runs page. A model that reads pairs of texts "
    "needs the other as “Second text of a pair”.",
    "encoding": f"If that is wrong, type another “Encoding”, such as utf-8 or cp1252, {_MISREAD}.",
    "sheet": f"To read only one, type it as the “Sheet” {_MISREAD}.",
    "label_map": "For a new run, the Runs page asks “Which class does each label mean?”.",
    "multi_label": "If it can have several, tick “A text can have several labels” on the Runs page.",
    "cutoff": "Make the run again on the Runs page, with those cutoffs.",
    "stop_words": "For a new run, the Runs page can let stop words join concepts.",
    "max_texts": "A new run takes more if you raise “Texts at most”.",
    "seed": "A new run with that “Seed” uses only unseen ones.",
}


def for_a_page(message: str) -> str:
    """A warning whose cure, if it has one, names the page's control in place of the flag."""
    return f"{message.cause} {_ADVICE[message.cure.control]}" if isinstance(message, Advised) else message


def worded_note(note: Note) -> str:
    return for_a_page(worded(note))


def worded_error(error: ExplainerError) -> str:
    if error.cure is None:
        return str(error)
    cure = _CURES.get(error.cure.control)
    return f"{error.cause} {cure or f'This takes the command line: {error.cure.command_line}'}"
