/// @file
/// What must not be advised, what is not the pipeline, and the answers when nothing can be gained.
#include <gtest/gtest.h>

#include "diagnose/advice.hpp"
#include "script.hpp"

namespace lab::diagnose {
namespace {

void sound_pipeline(Script& script, Script::Here here = Script::Here::current()) {
  for (int c = 0; c < 32; ++c) script.job(c, 100, 1 + (c % 4), here);
}

void read_each_result(Script& script, double host_us) {
  for (int c = 0; c < 8; ++c) {
    script.job(c, 150, 1 + (c % 4));
    script.sync();
    script.host_reads(output(c));
    script.host_works(host_us);
  }
}

TEST(NoRace, AWaitBeforeTheHostReadsIsNeeded) {
  Script script;
  read_each_result(script, 0);
  const Diagnosis diagnosis = script.diagnosis();
  EXPECT_EQ(causes_of(diagnosis), "");
  EXPECT_TRUE(says(diagnosis.verdict, "waits are needed"));
}

TEST(NoRace, OnARealCardAHostThatHadTimeToReadIsTakenToHaveRead) {
  Script script;
  read_each_result(script, 450);
  EXPECT_EQ(causes_of(script.diagnosis_as_real()), "host-bound");  // And not needless-sync.
}

TEST(NoRace, ASimulatedRunTellsARealOneWhatTheHostRead) {
  Script script;
  read_each_result(script, 0);
  const trace::Trace simulated = script.finish();
  Script again;
  read_each_result(again, 0);
  const trace::Trace real = again.finish_as_real();
  EXPECT_EQ(causes_of(diagnose(real, card_for(real))), "needless-sync");
  EXPECT_EQ(causes_of(diagnose(real, card_for(real), {.simulated_run = &simulated})), "");
}

TEST(NoRace, MoreStreamsComeWithABufferForEach) {
  for (const bool real : {false, true}) {
    Script script;
    for (int c = 0; c < 8; ++c) {
      script.upload(on_card(0), input(c), 1);
      script.kernel(on_card(0), 150, 1);
      script.download(output(c), on_card(0), 1);
    }
    const Diagnosis diagnosis = real ? script.diagnosis_as_real() : script.diagnosis();
    ASSERT_EQ(causes_of(diagnosis), "one-stream");
    EXPECT_TRUE(says(diagnosis.findings[0].fix, "its own buffers"));
    EXPECT_EQ(bool(says(diagnosis.findings[0].fix, "if the two share any data")), real);
    EXPECT_FALSE(says(diagnosis.findings[0].fix, "overwrites the same buffer"));
  }
}

TEST(NoRace, AWaitThatOrdersTwoStreamsIsReplacedByAnEvent) {
  Script script;
  for (int c = 0; c < 8; ++c) {
    script.upload(on_card(c), input(c), 1);
    script.sync();
    script.kernel(on_card(c), 150, 2 + (c % 2));
    script.download(output(c), on_card(c), 2 + (c % 2));
  }
  const Diagnosis diagnosis = script.diagnosis();
  ASSERT_TRUE(says(causes_of(diagnosis), "needless-sync"));
  EXPECT_TRUE(says(diagnosis.findings[0].fix, "cudaStreamWaitEvent"));
}

TEST(NoRace, TheAdviceCoversEveryBufferThatTheCpuUses) {
  std::vector<LostOrder> orders{{.earlier = {.file = "a.cu", .line = 7, .what = "download"}}};
  EXPECT_TRUE(says(advice_for(orders, nullptr), "the buffer of the download at a.cu:7. "));
  EXPECT_TRUE(says(advice_for(orders, nullptr), "after that call,"));
  orders.push_back({.earlier = {.file = "a.cu", .line = 8, .what = "upload"}});
  EXPECT_TRUE(says(advice_for(orders, nullptr), "the buffers of the download at a.cu:7 and the upload at a.cu:8. "));
  EXPECT_TRUE(says(advice_for(orders, nullptr), "after each of those calls,"));
}

TEST(NoRace, DataThatTheHostChangesIsNoRoundTrip) {
  Script script;
  for (int i = 0; i < 8; ++i) {
    script.upload(on_card(0), output(0), 1);
    script.kernel(on_card(0), 10, 1);
    script.download(output(0), on_card(0), 1);
    script.sync();
    script.host_writes({output(0).begin + 40, output(0).begin + 44});
  }
  EXPECT_EQ(causes_of(script.diagnosis()), "");
}

TEST(NoRace, DataMovedOutToMakeRoomIsNoRoundTrip) {
  Script script;
  for (int i = 0; i < 16; ++i) {
    script.upload(on_card(0), output(i % 4), 1);
    script.kernel(on_card(0), 10, 1);
    script.download(output(i % 4), on_card(0), 1);
  }
  EXPECT_FALSE(says(causes_of(script.diagnosis()), "round-trip"));
}

TEST(NoRace, PinningAStagingBufferComesWithTheWaitThatItThenNeeds) {
  Script script;
  script.pageable = true;
  for (int c = 0; c < 8; ++c) {
    script.host_writes(input(0));
    script.upload(on_card(c), input(0), 1);
  }
  EXPECT_TRUE(says(script.diagnosis().findings.at(0).fix, "must wait"));
}

Diagnosis pipeline_between_copies(std::uint64_t bytes) {
  Script script;
  const auto blocking_and_pageable = [&](bool on) {
    script.pageable = on;
    script.copy_action = on ? Action::blocking_copy : Action::enqueue;
  };
  blocking_and_pageable(true);
  script.upload(on_card(64, bytes), input(64, bytes), 0);
  blocking_and_pageable(false);
  sound_pipeline(script);
  script.sync();
  blocking_and_pageable(true);
  script.download(output(64, bytes), on_card(64, bytes), 0);
  return script.diagnosis();
}

TEST(Bursts, MostOfARunIsNeverSetUp) { EXPECT_EQ(causes_of(pipeline_between_copies(128 * mib)), "pageable-memory"); }

TEST(Bursts, SetUpAndCheckingAreNotThePipeline) {
  const Diagnosis diagnosis = pipeline_between_copies(8 * mib);
  EXPECT_EQ(causes_of(diagnosis), "");
  ASSERT_EQ(diagnosis.bursts.size(), 3U);
  EXPECT_DOUBLE_EQ(diagnosis.span_ms, diagnosis.bursts[1].span_ms);
  EXPECT_TRUE(says(diagnosis.verdict, "close to the best possible time"));
}

TEST(Bursts, TheWaitsOfATimingLoopAreNotNeedless) {
  Script script;
  for (int round = 0; round < 5; ++round) {
    for (int c = 0; c < 4; ++c) script.job(c, 160, 1 + c);
    script.sync();
  }
  const Diagnosis diagnosis = script.diagnosis();
  EXPECT_EQ(causes_of(diagnosis), "");
  EXPECT_EQ(diagnosis.bursts.size(), 5U);
}

TEST(Bursts, VersionsInOneRunAreJudgedApart) {
  Script script;
  for (int c = 0; c < 32; ++c) script.job(c, 100, 1);
  script.sync();
  sound_pipeline(script);
  const Diagnosis diagnosis = script.diagnosis();
  ASSERT_EQ(diagnosis.bursts.size(), 2U);
  EXPECT_EQ(diagnosis.bursts[0].causes, std::vector{one_stream.cause});
  EXPECT_TRUE(diagnosis.bursts[1].causes.empty());
}

TEST(Bursts, ALoopThatAllocatesAndFillsBuffersIsSetUp) {
  Script script;
  for (int i = 40; i < 44; ++i) {
    script.call({.action = Action::pin, .name = "cudaMallocHost", .memory = input(i)});
    script.upload(on_card(i), input(i), 0);
  }
  script.sync();
  sound_pipeline(script);
  const Diagnosis diagnosis = script.diagnosis();
  EXPECT_EQ(causes_of(diagnosis), "");
  EXPECT_DOUBLE_EQ(diagnosis.span_ms, diagnosis.bursts.back().span_ms);
}

TEST(Bursts, OneFunctionTimedWithEventsSeveralTimes) {
  Script script;
  for (const int streams : {1, 2, 4}) {
    script.call({.action = Action::record_event, .name = "cudaEventRecord", .event = 1});
    for (int c = 0; c < 8; ++c) script.job((8 * streams) + c, 150, 1 + (c % streams));
    script.sync();
  }
  const Diagnosis diagnosis = script.diagnosis();
  EXPECT_EQ(causes_of(diagnosis), "one-stream");
  EXPECT_EQ(diagnosis.bursts.size(), 3U);
}

Diagnosis with_a_long_pause_after_each_of(int jobs) {
  Script script;
  for (int c = 0; c < jobs; ++c) {
    script.job(c, 150, 1);
    script.sync();
    script.host_works(50'000);
  }
  return script.diagnosis();
}

TEST(Bursts, HostOnlyStretchesAreLeftOut) { EXPECT_LT(with_a_long_pause_after_each_of(3).span_ms, 3); }

TEST(Bursts, OneThatALoopRepeatsIsItsCpuStage) {
  const Diagnosis diagnosis = with_a_long_pause_after_each_of(4);
  EXPECT_EQ(causes_of(diagnosis), "host-bound");
  EXPECT_NEAR(diagnosis.span_ms, 3 * 50, 3);
}

TEST(Verdict, OneCopyEngineAndAShortKernel) {
  Script script("geforce");
  for (int c = 0; c < 8; ++c) script.job(c, 20, 1);
  const std::string verdict = script.diagnosis().verdict;
  EXPECT_TRUE(says(verdict, "one copy engine"));
  EXPECT_TRUE(says(verdict, "too short to gain"));
}

TEST(Verdict, OnlySmallKernelsGainFromStreams) {
  const auto with_blocks = [](std::uint64_t blocks) {
    Script script;
    script.blocks = blocks;
    for (int c = 0; c < 8; ++c) script.kernel(on_card(c), 500, 1);
    return script.diagnosis();
  };
  ASSERT_EQ(causes_of(with_blocks(4)), "one-stream");
  EXPECT_TRUE(says(with_blocks(4).findings[0].symptom, "the kernels run one after another"));
  EXPECT_TRUE(says(with_blocks(8192).verdict, "already fills the GPU"));
}

/// Eight jobs in so many streams, on a real card that another process takes for `pause_us` before the last download.
Diagnosis with_a_pause(int streams, double pause_us) {
  Script script;
  for (int c = 0; c < 8; ++c) script.job(c, 150, 1 + c % streams);
  trace::Trace trace = script.finish_as_real();
  trace.operations.back().start_us += pause_us;
  trace.operations.back().end_us += pause_us;
  trace.calls.back().end_us += pause_us;
  return diagnose(trace, model::load_card("h200"));
}

TEST(RealCard, TimeThatTheProgramCannotAccountForIsBlamedOnOthers) {
  EXPECT_TRUE(says(with_a_pause(8, 10'000).verdict, "another process"));
  EXPECT_FALSE(says(with_a_pause(8, 10'000).verdict, "already overlap"));
  EXPECT_FALSE(says(with_a_pause(8, 0).verdict, "another process"));
  // With a finding there is no verdict, and the saving is a part of a span that is too long.
  EXPECT_TRUE(says(with_a_pause(1, 10'000).notes.at(0), "another process"));
  EXPECT_TRUE(with_a_pause(1, 0).notes.empty());
}

TEST(RealCard, EvenOneLineSaysThatANeedlessWaitIsAGuess) {
  const auto line = [](bool real) {
    Script script;
    for (int c = 0; c < 8; ++c) {
      script.job(c, 150, 1 + c);
      script.sync();
    }
    return one_line((real ? script.diagnosis_as_real() : script.diagnosis()).findings.at(0));
  };
  EXPECT_TRUE(says(line(true), "the wait is needed"));
  EXPECT_FALSE(says(line(false), "the wait is needed"));
}

TEST(RealCard, AWaitThatIsKnownToBeNeededIsNotBlamed) {
  Script script;
  script.blocks = 1;
  for (int batch = 0; batch < 8; ++batch) {
    script.kernel(on_card(0), 200, 1);
    script.call({.action = Action::sync_stream, .name = "cudaStreamSynchronize", .stream = 1});
    script.host_works(200);
  }
  const trace::Trace trace = script.finish_as_real();
  const model::Card card = model::load_card("h200");
  EXPECT_EQ(causes_of(diagnose(trace, card, {.one_job = true})), "needless-sync");
  EXPECT_EQ(causes_of(diagnose(trace, card, {.one_job = true, .waits_needed = true})), "");
}

TEST(RealCard, TheLinkIsTheOneThatTheTraceShows) {
  Script script("k20c");
  for (int c = 0; c < 8; ++c) script.job(c, 10, 1);
  const model::Card card = card_for(script.finish_as_real());
  EXPECT_NEAR(card.upload_gbps, model::load_card("k20c").upload_gbps, 0.1);
}

TEST(RealCard, WithoutCopiesTheLinkIsThatOfTheGeneration) {
  const auto gbps = [](int major) { return card_for({.device = {.compute_major = major}}).upload_gbps; };
  EXPECT_NEAR(gbps(6), 13, 2);
  EXPECT_NEAR(gbps(7), 13, 2);
  EXPECT_NEAR(gbps(8), 26, 3);
  EXPECT_NEAR(gbps(9), 53, 5);
  EXPECT_EQ(gbps(12), gbps(9));
  EXPECT_EQ(gbps(0), gbps(9));
  const model::Card own = model::load_card("k20c");
  EXPECT_EQ(card_for({.device = {.compute_major = 9}}, own).upload_gbps, own.upload_gbps);
}

TEST(Faults, ARaceComesFirstAndNamesBothLines) {
  Script script;
  for (int c = 0; c < 8; ++c) script.job(c, 150, 1);
  trace::Trace trace = script.finish();
  trace.races.push_back({{"a kernel", {"a.cu", 3}, true}, {"the host", {"a.cu", 9}}, "Wait."});
  const Diagnosis diagnosis = diagnose(trace, model::load_card("h200"));
  ASSERT_EQ(causes_of(diagnosis), "race one-stream");
  EXPECT_EQ(diagnosis.findings[0].places.at(0).site.line, 9);
  EXPECT_EQ(diagnosis.findings[0].places.at(1).site.line, 3);
}

TEST(Faults, AnEmptyTraceHasNothingToSay) {
  const Diagnosis diagnosis = diagnose({}, model::load_card("h200"));
  EXPECT_TRUE(diagnosis.bursts.empty() && diagnosis.findings.empty());
}

}  // namespace
}  // namespace lab::diagnose
