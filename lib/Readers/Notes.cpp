#include "Notes.h"

using namespace mg;

void mg::addNote(Model &model, StringRef note) {
  constexpr size_t mostNotes = 16;
  SmallVector<Attribute> notes(model.meta.get("notes").list());
  if (notes.size() == mostNotes || llvm::is_contained(notes, Attribute(note)))
    return;
  notes.push_back(note);
  model.meta = model.with(model.meta, "notes", Attribute::ofList(notes));
}
