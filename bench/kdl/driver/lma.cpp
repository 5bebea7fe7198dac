// Solves inverse kinematics with Orocos KDL's Levenberg-Marquardt solver, for
// the comparison in ../main.go. Units are metres and radians.
//
// Input: the solver's iteration limit and orientation weight (0 for position
// only); a count of links, each a frame, an axis (zero if fixed) and limits; a
// count of targets, each a frame and a seed. A frame is three axes and an origin.
// Output: CPU seconds spent solving, then the joints reached for each target.
#include <kdl/chainiksolverpos_lma.hpp>

#include <cmath>
#include <cstdio>
#include <ctime>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr double tolerance = 1e-5;
constexpr int starts = 768;  // as many as robotnode allows itself

struct Range { double low, top; };
struct Target { KDL::Frame frame; KDL::JntArray seed, answer; };

KDL::Vector readVector() {
  double x, y, z;
  std::cin >> x >> y >> z;
  return {x, y, z};
}

KDL::Frame readFrame() {
  KDL::Vector x = readVector(), y = readVector(), z = readVector(), origin = readVector();
  return {KDL::Rotation(x, y, z), origin};
}

// The solver knows nothing of limits, so whole turns are taken off its answer.
bool fit(KDL::JntArray& q, const std::vector<Range>& ranges) {
  for (size_t j = 0; j < ranges.size(); j++) {
    double middle = (ranges[j].low + ranges[j].top) / 2;
    q(j) = middle + std::remainder(q(j) - middle, 2 * M_PI);
    if (q(j) < ranges[j].low || q(j) > ranges[j].top) return false;
  }
  return true;
}

}  // namespace

int main() {
  int iterations, count;
  double weight;
  std::cin >> iterations >> weight >> count;

  // Fixed links are folded into their neighbours, which saves KDL work.
  std::vector<KDL::Joint> joints;
  std::vector<KDL::Frame> tips;
  std::vector<Range> ranges;
  KDL::Frame pending;
  while (count-- > 0) {
    pending = pending * readFrame();
    KDL::Vector axis = readVector();
    Range range;
    std::cin >> range.low >> range.top;
    if (axis.Norm() == 0) continue;
    joints.emplace_back(pending.p, pending.M * axis, KDL::Joint::RotAxis);
    tips.push_back(pending);
    ranges.push_back(range);
    pending = KDL::Frame::Identity();
  }
  if (tips.empty()) return 1;
  tips.back() = tips.back() * pending;
  KDL::Chain chain;
  for (size_t j = 0; j < joints.size(); j++) chain.addSegment(KDL::Segment(joints[j], tips[j]));

  std::cin >> count;
  std::vector<Target> targets(count);
  for (Target& target : targets) {
    target.frame = readFrame();
    target.seed = target.answer = KDL::JntArray(ranges.size());
    for (size_t j = 0; j < ranges.size(); j++) std::cin >> target.seed(j);
  }
  if (!std::cin) return 1;

  // The solver stops on the weighted error, so a lighter orientation needs a
  // lower threshold to come within the same tolerance.
  Eigen::Matrix<double, 6, 1> weights;
  weights << 1, 1, 1, weight, weight, weight;
  KDL::ChainIkSolverPos_LMA solver(chain, weights, tolerance * (weight > 0 ? weight : 1), iterations);
  std::mt19937_64 random(1);
  std::clock_t began = std::clock();
  for (Target& target : targets) {
    for (int i = 0; i < starts; i++) {
      if (solver.CartToJnt(target.seed, target.frame, target.answer) >= 0 && fit(target.answer, ranges)) break;
      for (size_t j = 0; j < ranges.size(); j++) {
        target.seed(j) = std::uniform_real_distribution<>(ranges[j].low, ranges[j].top)(random);
      }
    }
  }
  std::printf("%.9f\n", double(std::clock() - began) / CLOCKS_PER_SEC);
  for (Target& target : targets) {
    for (size_t j = 0; j < ranges.size(); j++) std::printf("%.17g ", target.answer(j));
    std::printf("\n");
  }
}
