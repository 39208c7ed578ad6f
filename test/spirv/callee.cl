global int shared_total = 40;

int elsewhere(int x)
{
    return x * 3 + shared_total++;
}
