/* Both files inline this, and one of them with an argument that folds its branch. */
inline int scaled(const int *value, bool doubled)
{
    if (doubled)
        return *value * 2;
    return *value;
}

int other_file(int round);
void may_throw(int round);
void may_exit(int round);
