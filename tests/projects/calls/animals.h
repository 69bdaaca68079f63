struct Named {
    virtual int name() const;
};

struct Animal {
    virtual int legs() const = 0;
    virtual int speed() const = 0;
    virtual int age() const
    {
        return 1;
    }
};

// Defined in a library.
const Animal *make_bird();
