"""A small course in a folder, for the tests of pages and site."""

import json
import shutil

from sample_results import sample

from cli.paths import ROOT

SOURCE = """\
// The file's own comment.

#include <vector>

namespace {

/// Doubles { its input.
template <typename T>
__global__ void __launch_bounds__(256) twice(T* data,
                                             int count) {
  printf("}");  // }
  if (count > 1'000) data[0] = '}';
}

}  // namespace

struct Job {
  int size{1};
};

void serial(int) {}
void serial(float) {}
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def add_lesson(root, name, readme):
    write(root / "lessons" / name / "lesson.cu", SOURCE)
    return write(root / "lessons" / name / "README.md", readme)


def record(root, results=None, card="h200"):
    write(root / "docs/results" / card / "03-sample.json", json.dumps(results or sample()))


def make_course(root):
    shutil.copytree(ROOT / "docs/site", root / "docs/site")
    shutil.copy(ROOT / "docs/Doxyfile", root / "docs")
    write(root / "docs/index.md", "# Front\n\n<!-- headlines -->\n<!-- end -->\n")
    write(root / "common/harness/thing.hpp", "/// @file\nnamespace lab {\n/// A thing.\nstruct Thing {};\n}\n")
    add_lesson(root, "03-sample", "# A sample\n\nSome words. **Why is it slow?** More words.\n")
    record(root)
    return root
