"""An error's cure, in terms of the controls on the pages."""

from explainer.core.errors import ExplainerError

_MISREAD = "under “If it was misread” on the Runs page"
_ON_THE_PAGE = {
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
    "separator": f"Choose the “Separator” {_MISREAD}.",
    "encoding": f"Type the “Encoding”, such as utf-8 or cp1252, {_MISREAD}.",
    "header": f"Say what the “First row” is {_MISREAD}.",
    "sheet": f"Type the name of the “Sheet” {_MISREAD}.",
    "cutoff": "Change “Labels with a cutoff other than 0.5”.",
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


def worded_error(error: ExplainerError) -> str:
    if error.cure is None:
        return str(error)
    on_the_page = _ON_THE_PAGE.get(error.cure.control)
    return f"{error.cause} {on_the_page or f'This takes the command line: {error.cure.command_line}'}"
