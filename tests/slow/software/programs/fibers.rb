# Fibers that come and go on several threads, with collections in between.
threads = Array.new(3) do
  Thread.new do
    20.times.sum do
      fibers = Array.new(200) { |size| Fiber.new { loop { Fiber.yield(("x" * size * 20).size) } } }
      GC.start
      3.times.sum { fibers.sum(&:resume) }
    end
  end
end
puts threads.sum(&:value)
