// Each kind of mistake in a hand-in gets its verdict with no GPU, and words that point to it.
#include "catch.hpp"
#include "support/workspace.hpp"
#include "system/files.hpp"

using namespace convladder;
using namespace convladder::testing;
using Words = std::vector<std::string>;

namespace {

// The lab's image with fewer channels, and more pixels than 16 bits can count.
const char* const kShape = "n=8,h=100,w=100,c=32,k=32,r=3,s=3";

// It keeps its cache, so the sample is built once for each type and shape.
class Marker : public Workspace {
 public:
  Row grade(const std::string& fault, const std::string& dtype, Words options = {}) {
    environment["FAULT"] = fault;
    if (options.empty() || !options[0].starts_with("--shape"))
      options.push_back(std::string("--shape=") + kShape);
    options.insert(options.begin(), {"grade", sample("faulty"), "--device=emulator",
                                     "--dtype=" + dtype, "--log=log.json", "--csv=book.csv"});
    last = call(options);
    return row("faulty.cu", dtype);
  }

  void expect(const std::string& fault, const std::string& dtype, Status status, const Words& words,
              const Words& options = {}) {
    const Row graded = grade(fault, dtype, options);
    INFO(fault << " in " << dtype << ": " << graded.reason);
    CHECK(name_of(graded.status) == name_of(status));
    for (const std::string& each : words) CHECK_THAT(last.out, ContainsSubstring(each));
  }

  void expect_wrong(const std::string& fault, const std::string& dtype, Words words) {
    words.emplace_back("at the real constants: ");
    expect(fault, dtype, Status::kWrong, words);
    CHECK(last.code == 1);
  }

  ProcessResult last;
};

}  // namespace

TEST_CASE("a hand-in's mistakes of indexing, launching and ordering are found and explained") {
  Marker marker;
  const auto wrong = [&](const char* fault, const Words& words) {
    marker.expect_wrong(fault, "int8", words);
  };
  marker.expect("", "int8", Status::kOk,
                {"on lab data and then on new wide data", "the last among them",
                 "the whole grid stores to every output", "Not checked: ", "\"unused\""});
  CHECK(marker.row("faulty.cu").extra_as<double>("grid_blocks") == 7 * 7 * 8 * 32);
  CHECK_THAT(read_file(marker / "book.csv"), ContainsSubstring(kShape));

  wrong("no_batch_offset", {"from image 1 on", "lacks the batch offset"});
  wrong("no_padding", {"off by 1 in rows and 1 in columns"});
  wrong("rounded_down", {"never writes 200704 of the 2560000 outputs", "(0, 0, 96, 0)",
                         "in the last 4 rows and in the last 4 columns"});
  wrong("misses_last_row", {"never writes 25600 of", "in the last row"});
  wrong("no_edge_guard", {"out of bounds"});
  wrong("empty", {"never writes 2560000 of", "Nothing was written"});
  wrong("saturates", {"saturated"});
  wrong("no_barrier", {"faulty.cu:", "a race"});
  wrong("blocks_race", {"nothing to order the two blocks"});
  wrong("stale_shared", {"which no thread has written"});
  wrong("keeps_scratch", {"second launch", "lasts from launch to launch"});
  wrong("replays", {"second launch", "the first launch's output again"});
  wrong("runs_once", {"write 0 in their second"});

  // These are right at the reduced shape.
  wrong("short_index", {"too narrow a type", "Repeat it: ./ladder grade "});
  wrong("grid_of_four", {"never writes", "It is right with N = 2"});
  wrong("too_tall", {"65,535"});
  wrong("too_much_shared", {"no card has more"});

  // And this is right only at the real constants.
  marker.expect("written_for_100", "int8", Status::kSkipped,
                {"int8: unsupported", "nothing confirms", "out of bounds"});
  CHECK(marker.last.code == 3);
  CHECK_THAT(read_file(marker / "book.csv"), ContainsSubstring(",unsupported,"));

  // As in the lab's own baseline, a block loops over all the images and filters.
  marker.expect("long_blocks", "int8", Status::kOk, {});
  wrong("long_blocks no_batch_offset", {"lacks the batch offset"});
  wrong("long_blocks rounded_down", {"its grid of 36 blocks never writes"});

  marker.environment["FAULT"] = "no_batch_offset";
  const auto run = marker.call({"run", sample("faulty"), "--device=emulator", "--dtype=int8",
                                "--shape=n=2,h=20,w=20,c=32,k=32"});
  CHECK_THAT(run.out, ContainsSubstring("from image 1 on"));
}

TEST_CASE("wide data shows the mistakes of arithmetic that the lab's integers hide") {
  Marker marker;
  marker.expect("", "fp16", Status::kOk, {});
  marker.expect_wrong("narrow_sum", "fp16", {"new wide data", "sum is kept in fp16"});
  marker.expect_wrong("truncates", "fp16", {"cast to an integer"});
  marker.expect_wrong("replays", "fp16", {"the first launch's output again"});
  CHECK_THAT(marker.last.out, !ContainsSubstring("cast to an integer"));
  marker.expect_wrong("adds_to_output", "fp16", {"adding to the output as it was found"});
  marker.expect("narrow_sum", "fp16", Status::kOk, {"on lab data and then on new lab data"},
                {"--data=lab"});
  marker.expect("keeps_scratch", "fp16", Status::kWrong, {"--data lab"}, {"--data=lab"});
}

TEST_CASE("a hand-in that takes its process down is stopped, and told why") {
  Marker marker;
  const auto expect = [&](const char* fault, Status status, const char* words, const char* limit) {
    marker.expect(fault, "int8", status, {words}, {kTinyShape, limit});
  };
  expect("crashes", Status::kWrong, "crashed", "--timeout=60");
  expect("leaves", Status::kWrong, "exited", "--timeout=60");
  expect("stalls", Status::kError, "timed out", "--timeout=1");
  expect("hoards", Status::kError, "memory limit", "--memory=200");
  expect("floods", Status::kError, "output limit", "--timeout=60");
  CHECK(marker.last.out.size() < 10'000);
}

TEST_CASE("blocks that depend on each other are not blamed for a sample, nor a type left out") {
  const Workspace here;
  const auto result = here.call({"grade", sample("cooperates"), "--device=emulator",
                                 "--shape=n=4,h=40,w=40,c=32,k=32", "--log=log.json"});
  CHECK(result.code == 0);
  CHECK(here.row("cooperates.cu", "int8").status == Status::kOk);
  CHECK(here.row("cooperates.cu", "fp16").status == Status::kSkipped);
  CHECK_THAT(result.out, ContainsSubstring("fp16: skipped") &&
                             ContainsSubstring("whether the other blocks store"));
}
