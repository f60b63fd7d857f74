// Arenas that the app supplies. test_direct_arenas.py puts the models' headers before this file.
static int failures;
#define EXPECT(condition) (void)((condition) || (std::printf("line %d\n", __LINE__), ++failures))

template <class Method>
float run_on(Method& method, float value) {
  const auto input = method.input(0);
  std::fill_n(input.template mutable_data_ptr<float>(), input.numel(), value);
  return method.execute() == Error::Ok ? *method.output(0).template const_data_ptr<float>() : -99;
}

static void a_second_run_needs_no_new_input() {
  over_its_input::Forward model;
  EXPECT(run_on(model, -3) == 3 && model.execute() == Error::Ok);
  EXPECT(*model.output(0).const_data_ptr<float>() == 3);
}

static void two_models_share_an_arena_and_keep_their_state() {
  counter::Forward::WithoutArena first;
  two_memories::Forward::WithoutArena second;
  static_assert(first.kArenaBytes + first.kStateBytes == counter::Forward::kArenaBytes);
  static_assert(sizeof second < sizeof(two_memories::Forward));
  alignas(128) unsigned char arena[std::max(first.kArenaBytes, second.kArenaBytes)];
  EXPECT(first.execute() == Error::InvalidState);
  EXPECT(first.set_input(0, counter::Forward().input(0)) == Error::InvalidState);
  EXPECT(first.set_arena(arena, first.kArenaBytes - 1) == Error::InvalidArgument);
  EXPECT(first.set_arena(arena + 4, sizeof arena) == Error::InvalidArgument);
  EXPECT(first.set_arena(nullptr, sizeof arena) == Error::InvalidArgument);
  EXPECT(first.set_arena(arena, sizeof arena) == Error::Ok);
  EXPECT(second.set_arena(arena, sizeof arena) == Error::Ok);
  EXPECT(run_on(first, 1) == 1 && run_on(second, 5) == 5 && run_on(first, 1) == 2);
  EXPECT(run_on(second, 5) == 5);
  first.reset();
  EXPECT(*second.output(0).const_data_ptr<float>() == 5 && run_on(first, 1) == 1);
}

static void each_memory_has_its_own_place() {
  using Model = two_memories::Forward::WithoutArena;
  Model model;
  alignas(Model::kAlignment) float slow[Model::kMemoryBytes[1] / 4], fast[4];
  EXPECT(model.set_memory(1, slow, sizeof slow) == Error::Ok);
  EXPECT(model.execute() == Error::InvalidState);
  EXPECT(model.set_memory(0, fast, sizeof fast) == Error::InvalidArgument);
  EXPECT(model.set_memory(3, fast, sizeof fast) == Error::InvalidArgument);
  EXPECT(model.set_memory(2, fast, sizeof fast - 1) == Error::InvalidArgument);
  EXPECT(model.set_memory(2, slow, sizeof slow) == Error::Ok);
  EXPECT(model.execute() == Error::InvalidState); // The two overlap.
  EXPECT(model.set_memory(2, fast, sizeof fast) == Error::Ok);
  EXPECT(run_on(model, 7) == 7 && fast[3] == -7);
}

static void an_instance_may_own_no_planned_memory() {
  shared_state::Put::WithoutArena put;
  shared_state::Get::WithoutArena::WithoutState get;
  static_assert(get.kArenaBytes == shared_state::Get::WithoutState::WithoutArena::kArenaBytes);
  alignas(128) unsigned char arena[std::max(put.kArenaBytes, get.kArenaBytes)];
  EXPECT(get.share_state_with(put) == Error::Ok && get.set_arena(arena, sizeof arena) == Error::Ok);
  EXPECT(put.set_arena(arena, sizeof arena) == Error::Ok);
  EXPECT(run_on(put, 4) == 5 && run_on(get, 2) == 8);
}

int main() {
  a_second_run_needs_no_new_input();
  two_models_share_an_arena_and_keep_their_state();
  each_memory_has_its_own_place();
  an_instance_may_own_no_planned_memory();
  std::printf("%d failures\n", failures);
}
