#include "gpu/races/launch.hpp"

#include "gpu/races/graph_order.hpp"
#include "gpu/races/transfers.hpp"

namespace lab::gpu {

void Launch::add_kernel(const Sanitizer_LaunchData& kernel, KernelWatch& watch) {
  watch_ = &watch;
  const bool is_distinct = kernels_.try_emplace(static_cast<std::uint16_t>(kernel.gridId), operations_.size()).second;
  has_twins_ |= !is_distinct;
  operations_.push_back({.name = trace::intern(kernel.functionName == nullptr ? "" : kernel.functionName),
                         .shape = {.blocks = std::uint64_t{kernel.gridDim_x} * kernel.gridDim_y * kernel.gridDim_z,
                                   .threads_per_block = kernel.blockDim_x * kernel.blockDim_y * kernel.blockDim_z},
                         .touches_known = watch.watch(kernel)});
}

std::optional<std::size_t> Launch::index_of(std::uint16_t kernel) const {
  if (nodes_.empty() && !operations_.empty()) return 0;  // The kernels that it launches count as part of it.
  const auto found = kernels_.find(kernel);
  return found == kernels_.end() || has_twins_ ? std::nullopt : std::optional(found->second);
}

void Launch::add_node(const Sanitizer_GraphNodeLaunchData& node) {
  if (node.nodeType > CU_GRAPH_NODE_TYPE_MEMSET) return;
  nodes_.push_back(node.node);
  if (node.nodeType == CU_GRAPH_NODE_TYPE_KERNEL) return;
  // The driver fills in memcpyData only for a copy within the GPU. It announces any other copy next.
  transfers_[operations_.size()] =
      node.nodeType == CU_GRAPH_NODE_TYPE_MEMSET ? arguments_of(node.memsetData) : arguments_of(node.memcpyData);
  operations_.emplace_back();
}

void Launch::add_copy(const Sanitizer_MemcpyData& copy) {
  const auto latest = transfers_.find(operations_.size() - 1);
  if (latest != transfers_.end() && !latest->second.kind) latest->second = arguments_of(copy);
}

std::string Launch::describe(std::optional<std::uint16_t> kernel) const {
  const std::size_t number = kernel ? index_of(*kernel).value_or(0) : 0;
  if (number >= operations_.size() || operations_[number].name.empty()) return "The work of this call";
  return "The kernel " + trace::function_name(operations_[number].name);
}

Launch::Work Launch::finish(const OpenCall& ended, CUcontext context, bool is_plain) {
  const Arguments& arguments = ended.arguments;
  Work work;
  if (watch_ != nullptr) {
    Sanitizer_StreamHandle stream = nullptr;
    sanitizerGetStreamHandle(context, arguments.stream.value_or(nullptr), &stream);
    work.is_whole = watch_->collect(stream, [&](std::uint16_t kernel) {
      const std::optional<std::size_t> index = index_of(kernel);
      return index ? &operations_[*index] : nullptr;
    });
  }
  work.operations = std::move(operations_);
  if (ended.recorded.call.action == trace::Action::launch_graph) {
    for (const auto& [index, transfer] : transfers_) work.operations[index] = transfer_of(transfer);
    work.is_in_order = order_by_edges(is_plain ? edges_before(nodes_) : GraphEdges{}, nodes_, work.operations);
  } else if (arguments.kind == trace::Kind::host_function) {
    work.operations = {{.kind = trace::Kind::host_function, .touches_known = true}};
  } else if (arguments.kind != trace::Kind::kernel) {
    work.operations = {transfer_of(ended.driver_calls == 1 ? arguments : Arguments{.kind = arguments.kind})};
    // Libraries such as cuFFT upload their tables through the driver's own function, and rely on it to have finished.
    if (ended.recorded.call.name.starts_with("cuMemcpyHtoD")) work.operations.front().pageable = false;
  } else if (work.operations.empty()) {
    work.operations.emplace_back();
  }
  for (trace::Operation& operation : work.operations) operation.stream = ended.recorded.call.stream;
  return work;
}

}  // namespace lab::gpu
