// A drawing of mostly rectangles, which is moved about and hit-tested: drawing FRAMES
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

struct Shape {
    int x = 0, y = 0;

    virtual ~Shape() = default;
    virtual void move(int dx, int dy) = 0;
    virtual bool contains(int px, int py) const = 0;
    virtual long area() const = 0;
};

struct Rectangle : Shape {
    int width = 12, height = 7;

    void move(int dx, int dy) override
    {
        x += dx, y += dy;
    }
    bool contains(int px, int py) const override
    {
        return (unsigned(px - x) < unsigned(width)) & (unsigned(py - y) < unsigned(height));
    }
    long area() const override
    {
        return long(width) * height;
    }
};

struct Circle : Shape {
    int radius = 5;

    void move(int dx, int dy) override
    {
        x += dx, y += dy, radius ^= 1;
    }
    bool contains(int px, int py) const override
    {
        return (px - x) * (px - x) + (py - y) * (py - y) < radius * radius;
    }
    long area() const override
    {
        return 355L * radius * radius / 113;
    }
};

struct Guide : Shape {
    void move(int dx, int) override
    {
        x += dx;
    }
    bool contains(int px, int) const override
    {
        return px == x;
    }
    long area() const override
    {
        return 0;
    }
};

using Drawing = std::vector<std::unique_ptr<Shape>>;

static Drawing make_drawing()
{
    Drawing drawing;

    for (int i = 0; i < 1000; i++) {
        if (i >= 990)
            drawing.push_back(std::make_unique<Guide>());
        else if (i >= 920)
            drawing.push_back(std::make_unique<Circle>());
        else
            drawing.push_back(std::make_unique<Rectangle>());
        drawing.back()->move(i % 40, i / 40);
    }
    return drawing;
}

static long animate(const Drawing &drawing, int frames)
{
    long covered = 0;

    for (int frame = 0; frame < frames; frame++) {
        for (const auto &shape : drawing)
            shape->move(frame % 2 ? 1 : -1, 0);
        for (const auto &shape : drawing)
            covered += shape->contains(frame % 40, 12);
        for (const auto &shape : drawing)
            covered += shape->area();
    }
    return covered;
}

int main(int argc, char **argv)
{
    Drawing drawing = make_drawing();
    long covered = animate(drawing, argc > 1 ? std::atoi(argv[1]) : 1000), area = 0, at_origin = 0;

    for (const auto &shape : drawing) {
        area += shape->area();
        at_origin += shape->contains(0, 0);
    }
    std::printf("%ld %ld %ld\n", covered, area, at_origin);
}
